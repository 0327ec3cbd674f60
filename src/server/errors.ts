import { GraphQLError, isValueNode } from "graphql";
import { type ErrorCode, StepgraphError } from "../errors/stepgraph-error.js";
import { describeFault, type Log } from "../runtime/log.js";
import { isTransient } from "../store/drivers/errors.js";

const MAX_MESSAGE_LENGTH = 400;
const MAX_LOCATIONS = 10;

/** Where graphql quotes what the client sent, which may be huge or a secret. Paths and locations say where it is. */
const ECHOES: [echo: RegExp, replacement: string][] = [
  [/^(Variable "\$\w+") got invalid value .*?( at "\w[\w.[\]]*")?; $/s, "$1 has an invalid value$2: "],
  [/( cannot represent [^:]*): .*/s, "$1."],
  [/^(Expected value of type "[^"]*"), found .*/s, "$1."],
  [/^(Argument "\w+" has) invalid value .*/s, "$1 an invalid value."],
  [/^(Syntax Error: .*?(?:String|Name|Int|Float)) ".*"\.$/s, "$1."],
];

function withoutEcho(text: string): string {
  const found = ECHOES.find(([echo]) => echo.test(text));
  const plain = found ? text.replace(...found) : text;
  return plain.length > MAX_MESSAGE_LENGTH ? `${plain.slice(0, MAX_MESSAGE_LENGTH)}…` : plain;
}

/** The message about a variable's value is in two parts, and each quotes the value. */
function describeMistake({ message, originalError }: GraphQLError): string {
  const reason = originalError?.message;
  if (reason === undefined || !message.endsWith(`; ${reason}`)) return withoutEcho(message);
  return withoutEcho(message.slice(0, -reason.length)) + withoutEcho(reason);
}

/** Whether graphql found fault with the operation or its variables, rather than with what a resolver gave. */
function isMistake(error: GraphQLError): boolean {
  const { path, originalError } = error;
  if (path === undefined) return true;
  // A variable that is null where an argument must not be is noticed only when its field runs.
  return originalError instanceof GraphQLError && originalError.nodes?.some(isValueNode) === true;
}

class Presented extends GraphQLError {}

function withCode(error: unknown, code: ErrorCode | "INTERNAL_SERVER_ERROR", message: string): GraphQLError {
  const { source, positions, path } = error instanceof GraphQLError ? error : ({} as Partial<GraphQLError>);
  return new Presented(message, { source, positions: positions?.slice(0, MAX_LOCATIONS), path, extensions: { code } });
}

/** Turns whatever was thrown into the error that a client may see. */
export type PresentError = (error: unknown) => GraphQLError;

export function createPresentError(log: Log): PresentError {
  // One failed statement fails every field of its batch.
  const logged = new WeakSet<object>();

  return (error) => {
    if (error instanceof Presented) return error;
    const cause = error instanceof GraphQLError ? (error.originalError ?? error) : error;
    if (cause instanceof StepgraphError) return withCode(error, cause.code, cause.message);
    if (error instanceof GraphQLError && isMistake(error)) {
      return withCode(error, "BAD_USER_INPUT", describeMistake(error));
    }

    const isPassing = isTransient(cause);
    if (!logged.has(Object(cause))) {
      logged.add(Object(cause));
      const fields = {
        ...describeFault(cause),
        path: error instanceof GraphQLError ? error.path?.join(".") : undefined,
      };
      if (isPassing) log.warn(fields, "An operation could not reach the database.");
      else log.error(fields, "An operation failed unexpectedly.");
    }
    return isPassing
      ? withCode(error, "UNAVAILABLE", "The database is not available. Try again in a moment.")
      : withCode(error, "INTERNAL_SERVER_ERROR", "Something went wrong in the server. Its log has the cause.");
  };
}
