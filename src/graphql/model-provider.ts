import type { Price } from "../adapters/models/provider.js";
import type { ModelProvider } from "../runtime/models/model-service.js";
import type { ProviderHeader, ProviderKind } from "../runtime/models/provider-config.js";
import { builder } from "./builder.js";
import { describedEnum } from "./enums.js";
import { withoutNulls } from "./without-nulls.js";

const ABOUT = {
  name: "What a node's `provider` says. Nodes that name none use `default`.",
  kind: "The protocol that it speaks.",
  apiKeySecret: "The name of the secret that holds its key.",
  headers: "Sent with every request.",
  prices: "Calls of other models have no cost.",
  embeddingBatchSize: "The most texts in one request for embeddings; by default 256, or 100 for Google.",
  headerName: "The header's name.",
  headerValue: "Its value, unless a secret holds that.",
  headerSecret: "The name of the secret that holds its value.",
  price: "What a million tokens of one model cost, in any one currency.",
  model: "The model's name, as nodes give it.",
  input: "For input.",
  output: "For output, reasoning included.",
  cachedInput: "For input that is read from the provider's cache; as `input` by default.",
  cacheWrite: "For input that is written to that cache; as `input` by default.",
};

const KindEnum = describedEnum<ProviderKind>("WorkflowModelProviderKind", "How a provider of models is called.", {
  OPENAI: "OpenAI, or any server with its chat-completions API.",
  ANTHROPIC: "Anthropic's Messages API.",
  GOOGLE: "Google's Gemini API.",
  ENVIRONMENT: "The server that OPENAI_BASE_URL and OPENAI_API_KEY name. It takes no URL, key or header.",
});

const HeaderType = builder.objectRef<ProviderHeader>("WorkflowModelProviderHeader").implement({
  description: "A header that a provider gets.",
  fields: (t) => ({
    name: t.exposeString("name", { description: ABOUT.headerName }),
    value: t.exposeString("value", { description: ABOUT.headerValue, nullable: true }),
    secret: t.exposeString("secret", { description: ABOUT.headerSecret, nullable: true }),
  }),
});

const PriceType = builder.objectRef<Price>("WorkflowModelPrice").implement({
  description: ABOUT.price,
  fields: (t) => ({
    model: t.exposeString("model", { description: ABOUT.model }),
    input: t.exposeFloat("input", { description: ABOUT.input }),
    output: t.exposeFloat("output", { description: ABOUT.output }),
    cachedInput: t.exposeFloat("cachedInput", { description: ABOUT.cachedInput, nullable: true }),
    cacheWrite: t.exposeFloat("cacheWrite", { description: ABOUT.cacheWrite, nullable: true }),
  }),
});

const ProviderType = builder.objectRef<ModelProvider>("WorkflowModelProvider").implement({
  description: "A server of models. No field ever returns its key.",
  fields: (t) => ({
    name: t.exposeString("name", { description: ABOUT.name }),
    kind: t.expose("kind", { description: ABOUT.kind, type: KindEnum }),
    baseUrl: t.exposeString("baseUrl", {
      description: "Where it is called. Null for the kind ENVIRONMENT while the variables are unset.",
      nullable: true,
    }),
    apiKeySecret: t.exposeString("apiKeySecret", { description: ABOUT.apiKeySecret, nullable: true }),
    headers: t.expose("headers", { description: ABOUT.headers, type: [HeaderType] }),
    prices: t.expose("prices", { description: ABOUT.prices, type: [PriceType] }),
    embeddingBatchSize: t.exposeInt("embeddingBatchSize", { description: ABOUT.embeddingBatchSize, nullable: true }),
    updatedAt: t.expose("updatedAt", {
      description: "When it was last set. Null for the environment's, while nothing is stored for it.",
      type: "DateTime",
      nullable: true,
    }),
  }),
});

const HeaderInput = builder.inputType("WorkflowModelProviderHeaderInput", {
  description: "A header with either a value or a secret.",
  fields: (t) => ({
    name: t.string({ description: ABOUT.headerName, required: true }),
    value: t.string({ description: ABOUT.headerValue }),
    secret: t.string({ description: ABOUT.headerSecret }),
  }),
});

const PriceInput = builder.inputType("WorkflowModelPriceInput", {
  description: ABOUT.price,
  fields: (t) => ({
    model: t.string({ description: ABOUT.model, required: true }),
    input: t.float({ description: ABOUT.input, required: true }),
    output: t.float({ description: ABOUT.output, required: true }),
    cachedInput: t.float({ description: ABOUT.cachedInput }),
    cacheWrite: t.float({ description: ABOUT.cacheWrite }),
  }),
});

const ProviderInput = builder.inputType("SetModelProviderInput", {
  description: "A whole provider: what is left out is unset.",
  fields: (t) => ({
    name: t.string({ description: ABOUT.name, required: true }),
    kind: t.field({ description: ABOUT.kind, type: KindEnum, required: true }),
    baseUrl: t.string({ description: "Such as `https://api.mistral.ai/v1`. By default the vendor's own." }),
    apiKeySecret: t.string({ description: ABOUT.apiKeySecret }),
    headers: t.field({ description: ABOUT.headers, type: [HeaderInput] }),
    prices: t.field({ description: ABOUT.prices, type: [PriceInput] }),
    embeddingBatchSize: t.int({ description: ABOUT.embeddingBatchSize }),
  }),
});

builder.queryField("modelProviders", (t) =>
  t.field({
    description: "The providers of models, the environment's among them.",
    type: [ProviderType],
    resolve: (_, __, { runtime, caller }) => runtime.models.listProviders(caller.tenant),
  }),
);

builder.mutationFields((t) => ({
  setModelProvider: t.field({
    description: "Stores a provider in place of any with that name. It holds from the next call of a model.",
    type: ProviderType,
    args: { input: t.arg({ description: "The provider.", type: ProviderInput, required: true }) },
    resolve: (_, { input: { headers, prices, ...input } }, { runtime, caller }) =>
      runtime.models.setProvider(caller.tenant, {
        ...withoutNulls(input),
        headers: headers?.map(withoutNulls),
        prices: prices?.map(withoutNulls),
      }),
  }),
  deleteModelProvider: t.boolean({
    description: "Deletes a stored provider, and answers whether there was one. Its secrets stay.",
    args: { name: t.arg.string({ description: "The provider's name.", required: true }) },
    resolve: (_, { name }, { runtime, caller }) => runtime.models.deleteProvider(caller.tenant, name),
  }),
}));
