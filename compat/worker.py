"""The child process that holds R. It is run as a script, and imports rpy2 before anything else.

Requests and replies are pickles of plain Python values on standard input and output.
"""

import os
import pickle
import sys
from typing import Any

# Defines the functions that each request goes through. Users' values only ever reach it as objects.
_R_SIDE = """
local({
  compiler::enableJIT(0)  # a script runs once, so compiling it costs more than it saves
  if (capabilities("ICU")) icuSetCollate(locale = "en_US")
  plain <- function(value) {
    if (is.data.frame(value)) value <- as.matrix(value)
    text <- is.character(value) || is.factor(value)
    labels <- if (is.null(dim(value))) list(names(value)) else dimnames(value)
    list(if (text) as.character(value) else as.double(unlist(value)),
         as.integer(if (is.null(dim(value))) length(unlist(value)) else dim(value)),
         lapply(labels, as.character))
  }
  attempt <- function(code, scope, convert) tryCatch({
    utils::capture.output(value <- suppressMessages(suppressWarnings(
      eval(parse(text = code, encoding = "UTF-8", keep.source = FALSE), scope))))
    convert(value)
  }, error = conditionMessage)
  list(
    version = function(package) {
      if (package == "R") return(as.character(getRversion()))
      if (!requireNamespace(package, quietly = TRUE)) return("")
      utils::packageDescription(package, fields = "Version")
    },
    as_factor = function(codes, levels, ordered)
      structure(codes, levels = levels, class = c(if (ordered) "ordered", "factor")),
    as_frame = function(columns, names, n)
      structure(columns, names = names, row.names = seq_len(n), class = "data.frame"),
    as_array = function(values, dim) if (length(dim) > 1) array(values, dim) else values,
    new_scope = function() {
      RNGkind("default", "default", "default")
      new.env(parent = globalenv())
    },
    run = function(code, scope) attempt(code, scope, function(value) list()),
    value = function(code, scope) attempt(code, scope, plain)
  )
})
"""


class _R:
    def __init__(self) -> None:
        import rpy2.rinterface as rinterface

        rinterface.initr()
        self.api = rinterface
        functions = rinterface.evalr(_R_SIDE)
        self.call = dict(zip(functions.names, functions, strict=True))

    def versions(self, packages: list[str]) -> dict[str, str]:
        return {package: self.call["version"](package)[0] for package in packages}

    def run(self, script: str, expressions: list[str], objects: dict[str, Any]) -> Any:
        """The script's error message, or each expression's value or error message."""
        scope = self.call["new_scope"]()
        for name, packed in objects.items():
            scope[name] = self._unpacked(*packed)
        outcome = self.call["run"](script, scope)
        if isinstance(outcome, self.api.StrSexpVector):
            return str(outcome[0])
        return [self._plain(self.call["value"](code, scope)) for code in expressions]

    def _unpacked(self, kind: str, *parts: Any) -> Any:
        api = self.api
        if kind == "frame":
            names, columns, n = parts
            unpacked = api.ListSexpVector([self._unpacked(*column) for column in columns])
            return self.call["as_frame"](unpacked, api.StrSexpVector(names), n)
        if kind == "numbers":
            values = api.FloatSexpVector.from_memoryview(memoryview(parts[0]).cast("d"))
            return self.call["as_array"](values, api.IntSexpVector(parts[1]))
        codes = api.IntSexpVector.from_memoryview(memoryview(parts[0]).cast("i"))
        factor = self.call["as_factor"](codes, api.StrSexpVector(parts[1]), parts[2])
        converter = {"text": "as.character", "logical": "as.logical"}.get(kind)
        return api.baseenv[converter](factor) if converter else factor

    def _plain(self, outcome: Any) -> Any:
        if isinstance(outcome, self.api.StrSexpVector):
            return str(outcome[0])
        values, shape, labels = outcome
        is_text = isinstance(values, self.api.StrSexpVector)
        flat = (
            self._texts(values) if is_text else bytes(values.memoryview()) if len(values) else b""
        )
        return flat, list(shape), [self._texts(axis) for axis in labels]

    def _texts(self, vector: Any) -> list[str | None]:
        return [None if text is self.api.NA_Character else str(text) for text in vector]


def _serve() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever R prints must not spoil a reply
    r = _R()
    while True:
        try:
            name, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        pickle.dump(getattr(r, name)(*arguments), replies)
        replies.flush()


if __name__ == "__main__":
    _serve()
