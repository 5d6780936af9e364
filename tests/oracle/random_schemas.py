"""Seeded schemas, values and patterns, over alphabets so small that they often collide."""

import random

NAMES = ["a", "b", "ab", "c"]
STRINGS = ["", "a", "b", "aa", "ab", "ba", "abc", "é", 'a"', "a\nb", "😀"]
NUMBERS = [-10, -2, -1.5, -1, 0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 10, 12.5, 100]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object", "object"]
PATTERNS = ["^a", "b", "^[ab]*$", "^(a|b)$", "^(aa)+$", "^[^a]", "^.?.?$", "^[a-c]{1,2}$"]


class RandomSchemas(random.Random):
    def value(self, depth=2):
        kind = self.randrange(7 if depth else 4)
        if kind < 4:
            return self.choice([[None, True, False], NUMBERS, NUMBERS, STRINGS][kind])
        if kind == 4:
            return [self.value(depth - 1) for _ in range(self.randrange(4))]
        return {name: self.value(depth - 1) for name in self.names()}

    def names(self):
        return self.sample(NAMES, self.randrange(4))

    def keyword(self, depth):
        def one():
            return self.schema(depth - 1)

        def some():
            return [one() for _ in range(self.randint(1, 3))]

        makers = {
            "type type type": lambda: self.choice([self.choice(TYPES), self.sample(TYPES[:-1], 2)]),
            "const": self.value,
            "enum": lambda: [self.value(1) for _ in range(3)],
            "minimum maximum exclusiveMinimum exclusiveMaximum": lambda: self.choice(NUMBERS),
            "multipleOf": lambda: self.choice([0.5, 1, 2, 3]),
            "minLength maxLength minItems maxItems": lambda: self.randrange(4),
            "minProperties maxProperties": lambda: self.randrange(4),
            "pattern": lambda: self.choice(PATTERNS),
            "required required": self.names,
            "uniqueItems": lambda: True,
            "dependentRequired": lambda: {self.choice(NAMES): self.names()},
        }
        if depth:
            makers |= {
                "properties properties properties": lambda: {name: one() for name in self.names()},
                "patternProperties": lambda: {self.choice(PATTERNS): one()},
                "dependentSchemas": lambda: {self.choice(NAMES): one()},
                "items items additionalProperties additionalProperties propertyNames": one,
                "not if if then then else": one,
                "allOf anyOf oneOf oneOf prefixItems": some,
            }
        name, make = self.choice(
            [(n, make) for names, make in makers.items() for n in names.split()]
        )
        return name, make()

    def schema(self, depth=3, is_root=False):
        if not is_root and self.random() < 0.15:
            return self.choice([True, False, False, {"items": {"$ref": "#"}}])
        return dict(self.keyword(depth) for _ in range(self.randint(1, 2 + depth)))

    def container(self):
        """A schema that tempts a reply to run out of names or of distinct items."""
        size = {self.choice(["min", "max"]): self.randint(1, 5) for _ in range(2)}
        strings = self.choice([{"pattern": self.choice(PATTERNS)}, {"enum": STRINGS[:4]}])
        strings |= {"type": "string", "maxLength": self.randint(1, 3)}
        if self.random() < 0.5:
            numbers = {"type": self.choice(["integer", "number"]), "minimum": 0, "maximum": 2}
            items = self.sample([strings, numbers, {"type": "boolean"}, {"const": 1.5}], 2)
            bounds = {f"{end}Items": count for end, count in size.items()}
            return {"type": "array", "uniqueItems": True, "items": {"anyOf": items}} | bounds
        return {
            "type": "object",
            "properties": {name: self.schema(0) for name in self.names()},
            "required": self.names()[:1],
            "propertyNames": strings,
        } | {f"{end}Properties": count for end, count in size.items()}

    def pattern(self, depth=3):
        """It means the same to Python, on texts with no newline."""
        if depth == 0 or self.random() < 0.2:
            return self.choice(["a", "b", "é", ".", "[ab]", "[^a]", r"\d", r"\.", "^", "$", ""])
        first, second = self.pattern(depth - 1), self.pattern(depth - 1)
        count = self.choice(["*", "+", "?", "{2}", "{0,2}", "{2,}", "+?"])
        return self.choice([first + second] * 2 + [f"({first}|{second})", f"(?:{first}){count}"])
