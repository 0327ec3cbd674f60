import type { SharedV3ProviderMetadata } from "@ai-sdk/provider";
import { z } from "zod";
import type { Json } from "../../values/json.js";
import type { Provider } from "./provider.js";

const metadata = z.record(z.string(), z.record(z.string(), z.json()));

const carriedSchema = z.object({
  from: z.string(),
  reasoning: z.array(z.object({ text: z.string(), metadata })),
  text: metadata.optional(),
  /** One for each tool call. */
  calls: z.array(metadata.nullable()),
});

/** What a provider wants back with an assistant message, in the SDK's terms. */
export interface Carried {
  reasoning: { text: string; metadata: SharedV3ProviderMetadata }[];
  text?: SharedV3ProviderMetadata;
  calls: (SharedV3ProviderMetadata | null)[];
}

/** A signature holds only for the model that made it. */
function originOf({ protocol, name }: Provider, model: string): string {
  return `${protocol} ${name} ${model}`;
}

/** Undefined if there is nothing to carry. */
export function packCarried(provider: Provider, model: string, carried: Carried): Json | undefined {
  const { reasoning, text, calls } = carried;
  if (reasoning.length === 0 && text === undefined && calls.every((call) => call === null)) return undefined;
  // The SDK leaves undefined values in its metadata.
  return JSON.parse(JSON.stringify({ from: originOf(provider, model), ...carried })) as Json;
}

/** Undefined if it came from elsewhere. A workflow may have written the message itself. */
export function unpackCarried(provider: Provider, model: string, packed: Json | undefined): Carried | undefined {
  if (packed === undefined) return undefined;
  const { data } = carriedSchema.safeParse(packed);
  return data?.from === originOf(provider, model) ? data : undefined;
}
