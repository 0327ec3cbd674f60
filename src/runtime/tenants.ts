/** The tenant of the first key. It alone may use what the operator has set up, such as the default model provider. */
export const DEFAULT_TENANT = "default";
