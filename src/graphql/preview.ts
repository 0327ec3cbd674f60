import type { NameKind, NamesRequest, ScopeName, ScopeNames } from "../engine/preview/names.js";
import type { Shape, ShapeType } from "../engine/preview/shape.js";
import type { Evaluation, PreviewSyntax } from "../engine/preview.js";
import type { Iteration } from "../engine/records.js";
import type { PreviewPlace, Vantage } from "../runtime/history/previews.js";
import { builder } from "./builder.js";
import type { Context } from "./context.js";
import { describedEnum } from "./enums.js";

/** GraphQL lets a client give null for whatever it may leave out. */
type Given<Options> = { [Name in keyof Options]: Options[Name] | (undefined extends Options[Name] ? null : never) };

const CHOSEN_ROUND = "The round that was looked at: the one that was asked for, or else the one that was chosen.";

const SyntaxEnum = describedEnum<PreviewSyntax>("ExpressionSyntax", "How a template is read.", {
  text: "Text with expressions between `{{` and `}}`.",
  condition: "One expression, with or without braces, that gives true or false.",
});

const ShapeTypeEnum = describedEnum<ShapeType>("ExpressionValueShapeType", "What kind of value something is.", {
  null: "Null, which is also what a skipped node gives.",
  boolean: "True or false.",
  number: "A number.",
  string: "Text.",
  list: "A list.",
  object: "An object.",
  file: "A reference to a stored file.",
});

const KindEnum = describedEnum<NameKind>("ExpressionNameKind", "What a name stands for.", {
  node: "A node's output, or inside a container its round.",
  builtin: "A name that begins with `$`.",
  secret: "A secret. Its value is never shown.",
  key: "A key of an object, or an index of a list.",
});

const ShapeRef = builder.objectRef<Shape>("ExpressionValueShape");

const KeyType = builder.objectRef<{ name: string; shape: Shape }>("ExpressionValueShapeKey").implement({
  description: "A key of an object.",
  fields: (t) => ({
    name: t.exposeString("name", { description: "The key." }),
    shape: t.expose("shape", { description: "Its value's shape.", type: ShapeRef }),
  }),
});

ShapeRef.implement({
  description: "A short description of a value, however large that is.",
  fields: (t) => ({
    type: t.expose("type", { description: "Its kind.", type: ShapeTypeEnum }),
    sample: t.expose("sample", {
      description: "A number, a boolean, the first 60 characters of a text, or a file's name.",
      type: "JSON",
      nullable: true,
    }),
    size: t.exposeFloat("size", {
      description: "The characters of a text, the items of a list, the keys of an object, or the bytes of a file.",
      nullable: true,
    }),
    keys: t.expose("keys", {
      description: "An object's first 30 keys. Null below `depth`, and once a shape has some 200 parts.",
      type: [KeyType],
      nullable: true,
    }),
    item: t.expose("item", {
      description: "What a list's first 10 items have between them. Null for an empty list, and where `keys` would be.",
      type: ShapeRef,
      nullable: true,
    }),
  }),
});

const NameType = builder.objectRef<ScopeName>("ExpressionName").implement({
  description: "Something that an expression can read.",
  fields: (t) => ({
    name: t.exposeString("name", { description: "Add it to `path` to list what is inside." }),
    kind: t.expose("kind", { description: "What it stands for.", type: KindEnum }),
    expression: t.exposeString("expression", { description: 'What reads it, such as `$node["get-user"].body`.' }),
    shape: t.expose("shape", { description: "Null if it has no value.", type: ShapeRef, nullable: true }),
    error: t.exposeString("error", { description: "Why it has no value.", nullable: true }),
  }),
});

const ScopeType = builder.objectRef<ScopeNames & { iteration: Iteration }>("ExpressionScope").implement({
  description: "What an expression can read at a node, for completion.",
  fields: (t) => ({
    names: t.expose("names", {
      description: "The `$` names, then the nodes, nearest first. With a `path`, the keys there.",
      type: [NameType],
    }),
    total: t.exposeInt("total", { description: "How many names there are, counting those beyond `first`." }),
    error: t.exposeString("error", { description: "Why `path` leads to no value.", nullable: true }),
    iteration: t.exposeIntList("iteration", { description: CHOSEN_ROUND }),
  }),
});

const namesArgs = builder.args((t) => ({
  path: t.stringList({ description: 'Lists what is inside this, such as `["orders", "body", "items", "0"]`.' }),
  prefix: t.string({ description: "Only the names that begin so, in any letter case. In a list, only that index." }),
  first: t.int({ description: "How many names to give: 100 by default, 1,000 at most." }),
  depth: t.int({ description: "How many levels each shape describes: 2 by default, 8 at most." }),
}));

const placeArgs = builder.args((t) => ({
  executionId: t.id({ description: "The execution that gives the values.", required: true }),
  nodeId: t.id({ description: "The node that the template stands in.", required: true }),
  iteration: t.intList({
    description:
      "The rounds of the loops around the node, outermost first. " +
      "By default the round that a session is paused in, else the one that failed, else the last.",
  }),
  version: t.int({
    description:
      "Takes the node, its edges and its names from this version. Values come from the execution by node id.",
  }),
  field: t.string({
    description:
      "Where in the node it stands; `config` by default. A loop's `config.output`, `config.next` and " +
      "`config.condition` see a round of that loop too, and the `config.inputs` of `code` may read secrets.",
  }),
}));

function vantageAt(
  args: Given<PreviewPlace> & { executionId: string },
  { runtime, caller }: Context,
): Promise<Vantage> {
  return runtime.previews.at(
    { tenant: caller.tenant, id: args.executionId },
    {
      nodeId: args.nodeId,
      iteration: args.iteration ?? undefined,
      version: args.version ?? undefined,
      field: args.field ?? undefined,
    },
  );
}

async function scopeAt(vantage: Vantage, args: Given<NamesRequest>): Promise<ScopeNames & { iteration: Iteration }> {
  const names = await vantage.names({
    path: args.path ?? undefined,
    prefix: args.prefix ?? undefined,
    first: args.first ?? undefined,
    depth: args.depth ?? undefined,
  });
  return { ...names, iteration: vantage.iteration };
}

const PreviewType = builder.objectRef<Evaluation & { vantage: Vantage }>("ExpressionPreview").implement({
  description: "What a template gives at a node.",
  fields: (t) => ({
    value: t.expose("value", { description: "Its value, with any secret masked.", type: "JSON", nullable: true }),
    error: t.exposeString("error", {
      description: "What a save would be refused with, what a run would fail with, or which name has no value yet.",
      nullable: true,
    }),
    iteration: t.intList({ description: CHOSEN_ROUND, resolve: ({ vantage }) => vantage.iteration }),
    scope: t.field({
      description: "What could be read there.",
      type: ScopeType,
      args: namesArgs,
      resolve: ({ vantage }, args) => scopeAt(vantage, args),
    }),
  }),
});

builder.queryFields((t) => ({
  previewExpression: t.field({
    description: "Evaluates a template as the node saw it, or would see it, in that execution.",
    type: PreviewType,
    args: {
      ...placeArgs,
      template: t.arg.string({ description: "As it would be written in the node.", required: true }),
      syntax: t.arg({ description: "TEXT by default.", type: SyntaxEnum }),
    },
    resolve: async (_, args, context) => {
      const vantage = await vantageAt(args, context);
      return { ...(await vantage.evaluate(args.template, args.syntax ?? undefined)), vantage };
    },
  }),
  expressionScope: t.field({
    description: "The names that a template can read at a node, with the shapes of their values in that execution.",
    type: ScopeType,
    args: { ...placeArgs, ...namesArgs },
    resolve: async (_, args, context) => scopeAt(await vantageAt(args, context), args),
  }),
}));
