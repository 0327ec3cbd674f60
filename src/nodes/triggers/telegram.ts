import { z } from "zod";
import { secretField } from "./template.js";

export const telegramSchema = z.strictObject({
  type: z.literal("telegram"),
  token: secretField("The bot's token, best as `{{ $secrets.NAME }}`."),
  apiUrl: z
    .url({ protocol: /^https?$/ })
    .default("https://api.telegram.org")
    .describe("For a Bot API server of your own."),
});
