import { MAX_PRINT_LENGTH, MAX_PRINTS } from "../protocol.js";

/** Runs once in each interpreter, and gives the function that makes a call and answers with an `Outcome` as JSON. */
export const PYTHON_GUEST = String.raw`
import asyncio, functools, inspect, io, json, linecache, math, os, sys, traceback
from json import dumps, loads
from pyodide.ffi import run_sync

FILE = "main.py"
MAX_LENGTH = ${MAX_PRINT_LENGTH}
sys.set_int_max_str_digits(0)


class Log(io.TextIOBase):
    """One print is one entry. Text is never split or trimmed, because only a whole secret can be masked."""

    encoding = "utf-8"

    def start(self, emit):
        self.emit, self.left, self.pending, self.just_ended = emit, ${MAX_PRINTS}, "", False

    def write(self, text):
        if text == "\n":
            if not self.just_ended:
                self.end_entry()
            self.just_ended = False
        elif text:
            self.pending = (self.pending + text[:MAX_LENGTH])[:MAX_LENGTH]
            self.just_ended = text.endswith("\n")
            if self.just_ended:
                self.end_entry()
        return len(text)

    def end_entry(self):
        if self.left > 0:
            self.left -= 1
            self.emit(self.pending)
        self.pending = ""


class NotJson(Exception):
    def __init__(self, path, what):
        super().__init__("result" + "".join(f"[{step!r}]" for step in path) + f" {what}.")


def to_json(value, path, max_depth):
    if value is None or isinstance(value, (str, bool)):
        return value
    if isinstance(value, int):
        return value if abs(value) <= 2**53 else int.__repr__(value)
    if isinstance(value, float):
        if not math.isfinite(value):
            raise NotJson(path, f"is {value}")
        return value
    if len(path) > max_depth:
        raise NotJson(path[:3], f"holds itself, or nests more than {max_depth} deep")
    if isinstance(value, (list, tuple)):
        return [to_json(part, (*path, index), max_depth) for index, part in enumerate(value)]
    if not isinstance(value, dict):
        raise NotJson(path, f"is of type {type(value).__name__}; make a list, a dict, a number or text of it")
    for key in value:
        if not isinstance(key, str):
            raise NotJson(path, f"has the key {key!r}, which is not text; use str(key)")
    return {key: to_json(part, (*path, key), max_depth) for key, part in value.items()}


def failure(kind, message=None, line=None, stack=None):
    fields = {"kind": kind, "message": message and message[:MAX_LENGTH], "line": line, "stack": stack}
    return {"failure": {name: value for name, value in fields.items() if value}, "isSpent": kind == "memory"}


def failure_of(error):
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILE]
    line = frames[-1].lineno if frames else None
    if isinstance(error, MemoryError):
        traceback.clear_frames(error.__traceback__)
        return failure("memory", line=line)
    if isinstance(error, SyntaxError) and error.filename == FILE and not frames:
        return failure("syntax", f"{type(error).__name__}: {error.msg}", error.lineno)
    message = f"{type(error).__name__}: {error}".removesuffix(": ")
    if isinstance(error, ModuleNotFoundError):
        message = f"ModuleNotFoundError: No module named {error.name!r}. Only the standard library is available."
    return failure("error", message, line, "".join(traceback.format_list(frames[-20:]))[:MAX_LENGTH])


@functools.lru_cache(maxsize=64)
def compiled(source):
    return compile(source, FILE, "exec")


async def guarded(awaitable):
    """A SystemExit that left a task would end the interpreter."""
    try:
        return await awaitable, None
    except BaseException as error:
        return None, error


def outcome_of(source, inputs, max_depth, module):
    linecache.cache[FILE] = (len(source), None, source.splitlines(True), FILE)
    try:
        exec(compiled(source), module.__dict__)
        main = getattr(module, "main", None)
        if not callable(main):
            return failure("main")
        result = main(**loads(inputs))
        if inspect.isawaitable(result):
            result, error = run_sync(guarded(result))
            if error is not None:
                raise error
        return {"output": dumps(to_json(result, (), max_depth), ensure_ascii=False, separators=(",", ":"))}
    except NotJson as problem:
        return failure("output", str(problem))
    except BaseException as error:
        return failure_of(error)


log = Log()
loop = asyncio.get_event_loop()
os.environ.clear()


def call(source, inputs, max_depth, emit):
    log.start(emit)
    sys.stdout = sys.stderr = log
    sys.stdin = io.StringIO()
    # Not "__main__", so that a script's own trial run under that name stays out of it.
    module = sys.modules["main"] = type(sys)("main")
    outcome = outcome_of(source, inputs, max_depth, module)
    if tasks := asyncio.all_tasks(loop):
        for task in tasks:
            task.cancel()
        run_sync(asyncio.wait(tasks))
    if log.pending:
        log.end_entry()
    sys.modules.pop("main", None)
    return dumps(outcome, ensure_ascii=False)


call
`;
