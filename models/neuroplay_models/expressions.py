"""Arithmetic as text, read into a graph by recursive descent. Python never evaluates any of it.

formula = {name "=" sum ";"} [name "="] sum
sum     = product {("+" | "-") product}
product = signed {("*" | "/") signed}
signed  = "-" signed | atom ["^" signed]
atom    = number | name | function "(" sum ")" | "(" sum ")"
"""

import re
from functools import lru_cache
from itertools import count

from neuroplay_models.autodiff import OPERATIONS, Node, variables

MAX_LENGTH, MAX_DEPTH, MAX_NODES, MAX_NAME, MAX_NUMBER = 300, 16, 60, 8, 1e6
FUNCTIONS = [name for name in OPERATIONS if name.isalpha() and name != "negative"]
NUMBER, NAME = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?", r"[A-Za-zα-ω][A-Za-z0-9_]*"
SPELLINGS = {"**": "^", "²": "^2", "×": "*", "·": "*", "−": "-", "\n": ";"}


class Unreadable(ValueError):
    """What is wrong with a formula, as a sentence."""


class Parser:
    def __init__(self, text: str) -> None:
        for spelling, plain in SPELLINGS.items():
            text = text.replace(spelling, plain)
        self.tokens: list[str] = re.findall(rf"{NUMBER}|{NAME}|\S", text)
        self.at = self.depth = 0
        self.nodes: list[Node] = []
        self.known: dict[str, int] = {}

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead] if self.at + ahead < len(self.tokens) else ""

    def take(self, *choices: str) -> str:
        """The next token, if it is one of these."""
        token = self.peek() if self.peek() in choices else ""
        self.at += bool(token)
        return token

    def expected(self, what: str) -> Unreadable:
        after = f"after “{''.join(self.tokens[: self.at])[-12:]}”" if self.at else "at the start"
        return Unreadable(f"Expected {what} {after}" + (f", not “{self.peek()[:12]}”." if self.peek() else "."))

    def add(self, node: Node) -> int:
        if len(self.nodes) >= MAX_NODES:
            raise Unreadable(f"The graph may have at most {MAX_NODES} nodes.")
        self.nodes.append(node)
        return len(self.nodes) - 1

    def apply(self, operation: str, *arguments: int) -> int:
        return self.add(Node("", operation, arguments, varies=any(self.nodes[j].varies for j in arguments)))

    def name(self, what: str) -> str:
        name = self.peek()
        if not re.fullmatch(NAME, name) or name in FUNCTIONS:
            raise self.expected(what)
        if len(name) > MAX_NAME:
            raise Unreadable(f"A name may have at most {MAX_NAME} characters.")
        return self.take(name)

    def statement(self) -> int:
        if self.peek(1) != "=":
            return self.sum()
        name, first = self.name("a name"), len(self.nodes)
        self.take("=")
        i = self.sum()
        if name in self.known:
            raise Unreadable(f"Define {name} once, and before it is used.")
        if i < first or i in self.known.values():
            raise Unreadable(f"{name} would only be another name for {self.nodes[i].name}.")
        self.nodes[i], self.known[name] = self.nodes[i]._replace(name=name), i
        return i

    def sum(self) -> int:
        i = self.product()
        while sign := self.take("+", "-"):
            i = self.apply(sign, i, self.product())
        return i

    def product(self) -> int:
        i = self.signed()
        while sign := self.take("*", "/"):
            i = self.apply(sign, i, self.signed())
        return i

    def signed(self) -> int:
        self.depth += 1  # every recursion passes through here
        if self.depth > MAX_DEPTH:
            raise Unreadable(f"Brackets, signs and powers may nest at most {MAX_DEPTH - 1} deep.")
        if not self.take("-"):
            i = self.atom()
            if self.take("^"):
                squared = self.peek(1) != "^" and self.take("2")
                i = self.apply("square", i) if squared else self.apply("^", i, self.signed())
        elif re.fullmatch(NUMBER, self.peek()) and self.peek(1) != "^":
            i = self.number(-1)
        else:
            i = self.apply("negative", self.signed())
        self.depth -= 1
        return i

    def number(self, sign: int) -> int:
        value = sign * float(self.take(self.peek()))
        if abs(value) > MAX_NUMBER:
            raise Unreadable(f"A number may be at most {MAX_NUMBER:,.0f} in size.")
        return self.add(Node(f"{value:g}", constant=value, varies=False))

    def atom(self) -> int:
        if re.fullmatch(NUMBER, self.peek()):
            return self.number(1)
        function = self.take(*FUNCTIONS)
        if self.take("("):
            i = self.sum()
            if not self.take(")"):
                raise self.expected("“)”")
            return self.apply(function, i) if function else i
        if function:
            raise self.expected("“(”")
        name = self.name("a number, a name or “(”")
        if self.peek() == "(":
            raise Unreadable(f"There is no function {name}. Multiply with *, or use: {', '.join(FUNCTIONS)}.")
        if name not in self.known:
            self.known[name] = self.add(Node(name))
        return self.known[name]


@lru_cache(maxsize=32)
def parse(text: str) -> tuple[Node, ...]:
    """A name that is never defined is a variable; one defined as a number is a constant."""
    if len(text) > MAX_LENGTH:
        raise Unreadable(f"A formula may have at most {MAX_LENGTH} characters.")
    parser = Parser(text)
    result = parser.statement()
    while parser.take(";"):
        if parser.peek() not in (";", ""):
            result = parser.statement()
    if parser.peek():
        raise parser.expected("an operator such as *")
    nodes = parser.nodes
    used = {result, *(j for node in nodes for j in node.arguments)}
    if idle := [node.name or "A part before a “;”" for i, node in enumerate(nodes) if i not in used]:
        raise Unreadable(f"{idle[0]} plays no part in the result, which is what comes last.")
    if not variables(nodes) or not nodes[result].operation:
        raise Unreadable("A formula needs a variable and an operation, as in w*w.")
    if not nodes[result].name and "L" not in parser.known:
        nodes[result] = nodes[result]._replace(name="L")
    spare = (name for n in count(1) if (name := f"u{n}") not in parser.known)
    return tuple(node if node.name else node._replace(name=next(spare)) for node in nodes)
