"""Small templates and what they print. The oracle tests hold the same cases against jinja2."""

MESSAGES = [
    {"role": "system", "content": " Be brief. "},
    {"role": "user", "content": "héllo 世界"},
    {"role": "assistant", "content": "Hi"},
]

# Each is printed by {{ ... }}.
EXPRESSIONS = [
    ("none, True, false, 1_000, missing", "(None, True, False, 1000, Undefined)"),
    ("[1, 'a', (2,), (), {'k': {'j': 1}},]", "[1, 'a', (2,), (), {'k': {'j': 1}}]"),
    (r"""["it's", 'a"b\'', '\n\b\u00a0é\u200b']""", r"""["it's", 'a"b\'', '\n\x08\xa0é\u200b']"""),
    (r"'\x41\u00e9\U0001F600\101\q' '}}' ", "Aé😀A\\q}}"),
    ("1 + 2 * 3 - -4, -7 // 2, -7 % 3, 7 % -3, true + 1", "(11, -4, 2, -2, 2)"),
    ("'a' + 1 ~ none ~ missing ~ 2 * 3", "a1None6"),
    ("'ab' * 2, 2 * [0], 'a' * -1, [1] + [2]", "('abab', [0, 0], '', [1, 2])"),
    ("1 < 2 < 3, 3 > 2 > 2, 'a' <= 'é', [1, 2] >= [1, 3]", "(True, False, True, False)"),
    ("{'a': 1, 'b': 2} == {'b': 2, 'a': true}, [1] == (1,), 1 != '1'", "(True, False, True)"),
    ("'ll' in 'hello', 3 not in [3], 'role' in messages[0]", "(True, False, True)"),
    ("'a' in missing, not missing is defined, missing | length", "(False, True, 0)"),
    ("'' or 0 or 'x', 1 and [] and missing.a, 1 or missing.a", "('x', [], 1)"),
    ("('a' if 0 else 'b' if 1 else 'c') ~ ('d' if 0)", "b"),
    ("messages[-1].role, messages.0['role'], messages[3]", "('assistant', 'system', Undefined)"),
    ("messages[1].content[1], 'abc'[-1], 'abc'[3], none.a", "('é', 'c', Undefined, Undefined)"),
    ("'héllo 世界'[1:-1], 'héllo'[::-2], 'abc'[5:], 'abc'[-9:2]", "('éllo 世', 'olh', '', 'ab')"),
    ("[1, 2, 3][::-1], [1, 2, 3][1:], [1, 2, 3][2:1]", "([3, 2, 1], [2, 3], [])"),
    (
        "range(3) | list, range(5, 0, -2) | list, range(9)[2:4] | list",
        "([0, 1, 2], [5, 3, 1], [2, 3])",
    ),
    ("'[' + messages[-3].content | trim + ']'", "[Be brief.]"),
    ("'\u3000\x1f a\u00a0'.strip(), 'éxé'.lstrip('aé'), ' x\n'.rstrip()", "('a', 'xé', ' x')"),
    ("'a,,b'.split(','), 'a,b,c'.split(',', 1)", "(['a', '', 'b'], ['a', 'b,c'])"),
    ("' a  b c '.split(), ' a  b c '.split(maxsplit=1)", "(['a', 'b', 'c'], ['a', 'b c '])"),
    ("'aaa'.replace('a', 'b', 2), 121 | replace(1, 'x'), 'éab'.find('b')", "('bba', 'x2x', 2)"),
    ("'ßﬁẞᾳ' | upper, 'ßa ﬁ ᾳ'.title(), 'ßa' | title", "('SSFIẞΑΙ', 'Ssa Fi ᾼ', 'SSa')"),
    ("'ΣΟΣΟΣ Σ ΟΣ.Ο' | lower, 'İ' | lower | length", "('σοσος σ οσ.ο', 2)"),
    ("'abc'.startswith(('x', 'ab')), 'abc'.endswith('zabc')", "(True, False)"),
    (
        "'éA' | upper, 'ÉA'.lower(), 'éA b' | capitalize, 'éA b'.title()",
        "('ÉA', 'éa', 'Éa b', 'Éa B')",
    ),
    (r"'a\n\nb' | indent(2), 'a\nb' | indent('>', true)", r"('a\n\n  b', '>a\n>b')"),
    ("[1, 2] | join(', '), '-'.join(['a', 'b']), 'ab' | join", "('1, 2', 'a-b', 'ab')"),
    ("missing | default('x'), '' | default('x'), '' | d('x', true)", "('x', '', 'x')"),
    ("'世界' | length, 'ab' | first, [1, 2] | last, 'ab' | reverse", "(2, 'a', 2, 'ba')"),
    ("messages | selectattr('role', 'equalto', 'user') | list | length", "1"),
    (
        "messages | rejectattr('role', 'in', ['user']) | map(attribute='role') | join",
        "systemassistant",
    ),
    ("[0, 1, 2] | select | list, [1, 2] | reject('>', 1) | list", "([1, 2], [1])"),
    ("[{'a': {'b': 1}}, {'a': {}}] | map(attribute='a.b', default=0) | list", "[1, 0]"),
    ("{'a': 1, 'b': 2} | items | rejectattr('0', 'eq', 'a') | map(attribute='1') | list", "[2]"),
    ("[{'a': [3, 4]}, {'a': [1, 2]}] | sort(attribute='a.0') | join(attribute='a.1')", "24"),
    ("['a'] | map('replace', 'a', 'b') | list, 1 if [] | select else 0", "(['b'], 1)"),
    ("['b', 'a', 'B'] | sort, ['b', 'B', 'a'] | unique | list", "(['a', 'b', 'B'], ['b', 'a'])"),
    ("messages | sort(true, attribute='role') | map(attribute='role') | first", "user"),
    ("{'B': 1, 'a': 2} | dictsort, {'a': 1} | items | list", "([('a', 2), ('B', 1)], [('a', 1)])"),
    ("{'a': 2, 'b': 1} | dictsort(by='value') | first", "('b', 1)"),
    ("dict(a=1).get('b'), {}.get('b', 2), {'a': 1}.values() | list", "(None, 2, [1])"),
    (
        r"""{'b': '<é\n"\x01', 1: [none, true]} | tojson""",
        r'{"b": "<é\n\"\u0001", "1": [null, true]}',
    ),
    ("{'a': [1, {}]} | tojson(indent=2)", '{\n  "a": [\n    1,\n    {}\n  ]\n}'),
    ("{'b': 1, 'a': '😀'} | tojson(true, none, (',', ':'), true)", r'{"a":"\ud83d\ude00","b":1}'),
    ("'' is iterable, 1 is sequence, {} is mapping, 0 is false", "(True, False, True, False)"),
    ("true is number, true is integer, 1 is not boolean", "(True, False, True)"),
    ("9 is divisibleby 3 and -1 is odd and 2 is even and 1 is eq(1)", "True"),
    ("tools, documents, add_generation_prompt, enable_thinking", "(None, None, True, Undefined)"),
    ("bos_token + eos_token + strftime_now('%%')", "<s></s>%"),
    (
        "1.5, 1e3, 2.5E-7, 1e16, 0.1 + 0.2, 100.0, 0x1F, 0b11, 0o17",
        "(1.5, 1000.0, 2.5e-07, 1e+16, 0.30000000000000004, 100.0, 31, 3, 15)",
    ),
    ("7 / 2, 6 / 3, -7.5 // 2, -7.5 % 2, 2 * 1.5, 1 - 0.25", "(3.5, 2.0, -4.0, 0.5, 3.0, 0.75)"),
    ("2 ** 3 ** 2, 2 ** -1, 3 * 2 ** 2, 4 ** 0.5", "(64, 0.5, 12, 2.0)"),
    ("1 == 1.0, 1.5 > 1, 0.0 or 'x', [0.5] | tojson", "(True, True, 'x', '[0.5]')"),
    (
        "' 12 ' | int, '3.9' | int, 'x' | int(7), -2.7 | int, 'ff' | int(base=16)",
        "(12, 3, 7, -2, 255)",
    ),
    ("'1.5' | float, 2 | float, none | float, -3 | abs, -0.5 | abs", "(1.5, 2.0, 0.0, 3, 0.5)"),
    (
        "2.5 | round, 2.675 | round(2), 1250 | round(-2), 1.01 | round(1, 'ceil')",
        "(2.0, 2.67, 1200, 1.1)",
    ),
    ("[3, 1.5, 2] | min, ['a', 'B'] | max, [] | max, [1, 2] | sum", "(1.5, 'B', Undefined, 3)"),
    ("[{'n': 1}, {'n': 2}] | sum('n', 10), [[1], [2]] | sum(start=[])", "(13, [1, 2])"),
    ("messages | join('/', attribute='role')", "system/user/assistant"),
    (
        "'abcde' | batch(2) | list, [1] | batch(2, 0) | list",
        "([['a', 'b'], ['c', 'd'], ['e']], [[1, 0]])",
    ),
    ("[1, 2, 1].index(2), (1, 2, 1).count(1), {'a': 1}.copy()", "(1, 2, {'a': 1})"),
    ("'%s:%5d|%-3s|%05.1f|%x|%r%%' % ('é', 42, 'a', -2.25, 255, 'q')", "é:   42|a  |-02.2|ff|'q'%"),
    ("'%s' % [1], '%(a)s' % {'a': 1}, '%s-%+d' | format(1, 2)", "('[1]', '1', '1-+2')"),
    (
        "'{} {} {{}} {n!r}'.format(1.5, none, n='x'), '{1}{0}'.format(1, 2)",
        "(\"1.5 None {} 'x'\", '21')",
    ),
    (
        "'{:>4}|{:*^6}|{:03d}|{:.2f}|{:3}|{:3}'.format('é', 'abc', -7, 1, 1, 'a')",
        "   é|*abc**|-07|1.00|  1|a  ",
    ),
    ("'a'.ljust(3, '.'), 'é'.rjust(2), '-1'.zfill(4)", "('a..', ' é', '-001')"),
    (
        "'ab'.center(5), 'a'.center(4), 'a'.center(5), 'abc' | center(2)",
        "('  ab ', ' a  ', '  a  ', 'abc')",
    ),
    (
        "'one two three four' | truncate(12), 'abcdefghijkl' | truncate(5, true, '~', 0)",
        "('one two...', 'abcd~')",
    ),
    ("'a<>b<>c'.rsplit('<>', 1), ' a b  c '.rsplit(none, 1)", "(['a<>b', 'c'], [' a b', 'c'])"),
    (
        "'a\\r\\nb\\n\\nc\\u2028'.splitlines(), 'a\\nb'.splitlines(true)",
        "(['a', 'b', '', 'c'], ['a\\n', 'b'])",
    ),
    (
        "'a=b=c'.partition('='), 'a=b=c'.rpartition('='), 'a'.rpartition('=')",
        "(('a', '=', 'b=c'), ('a=b', '=', 'c'), ('', '', 'a'))",
    ),
    ("'éaba'.rfind('a'), 'éaba'.find('a', 2), 'ab'.index('b'), 'aaaa'.count('aa')", "(3, 3, 1, 2)"),
    (
        "'abc'.removeprefix('a'), 'abc'.removesuffix('bc'), 'abc'.removesuffix('x')",
        "('bc', 'a', 'abc')",
    ),
    (
        "'12'.isdigit(), ''.isdigit(), 'é1'.isalnum(), 'a '.isalpha(), ' \\n'.isspace()",
        "(True, False, True, False, True)",
    ),
    ("'A1'.isupper(), 'aB'.islower(), 'a-b' is lower, '1' is upper", "(True, False, True, False)"),
    ("\"it's a-b\" | title, 'one_two, 3 é' | wordcount", '("It\'s A-B", 3)'),
    ("'<&' | e | e ~ ('<' | safe + '<') ~ '<' | safe ~ '<'", "&lt;&amp;<&lt;<<"),
    (
        "1.0 is float, 1 is float, range is callable, 0 is sameas false, none is sameas none",
        "(True, False, True, False, True)",
    ),
    ("dict(**{'a': 1}), range(*[1, 3]) | list", "({'a': 1}, [1, 2])"),
]

STATEMENTS = [
    ("a\n  {% if 1 %}\n  b\n  {% endif %}\n  {# c #}\n  {{ 'd' }}\ne\n\n", "a\n  b\n  d\ne\n"),
    ("a \n {%- if 1 -%} \n b {{- 'c' -}} d {#- e -#} f{% endif %}", "abcdf"),
    ("  {%+ if 1 +%}\na {% endif %} b", "  \na  b"),
    ("a\r\n{% if 1 %}\r\n{{ 'b\r\nc' }}{% endif %}\r\n", "a\nb\nc"),
    ("{% if 0 %}a{% elif '' %}b{% elif [0] %}c{% else %}d{% endif %}", "c"),
    ("{% if 0 %}{{ 1 | unknown }}{% endif %}ok", "ok"),
    (
        "{% for c in 'ab' %}{{ loop.index0, loop.index, loop.revindex, loop.first, loop.last,"
        " loop.length, loop.previtem, loop.nextitem }}{% endfor %}",
        "(0, 1, 2, True, False, 2, Undefined, 'b')(1, 2, 1, False, True, 2, 'a', Undefined)",
    ),
    ("{% for k, v in {'a': 1, 'b': 0}.items() if v %}{{ k }}{{ loop.last }}{% endfor %}", "aTrue"),
    ("{% for x in missing %}a{% else %}b{% endfor %}", "b"),
    (
        "{% for i in range(9) %}{% if i is odd %}{% continue %}{% elif i > 4 %}{% break %}"
        "{% endif %}{{ i }}{% endfor %}",
        "024",
    ),
    ("{% for a in 'ab' %}{% for b in 'c' %}{% endfor %}{{ loop.index }}{% endfor %}", "12"),
    ("{% set n = 0 %}{% for i in 'ab' %}{% set n = n + 1 %}{{ n }}{% endfor %}{{ n }}", "110"),
    ("{% if 1 %}{% set a, b = 1, 2 %}{% endif %}{{ a + b }}", "3"),
    (
        "{% set s = namespace(n=0) %}{% for i in 'ab' %}{% set s.n = s.n + 1 %}{% endfor %}"
        "{{ s.n }}",
        "2",
    ),
    ("{% set a = 'x' ~ 1 %}{% set b = a + 'b' %}{% set c = a + 'c' %}{{ a ~ b ~ c }}", "x1x1bx1c"),
    ("{% set text %} a{{ 1 }} {% endset %}{{ text | trim }}", "a1"),
    (
        "{% macro f(a, b=a + 1, c=0) %}{{ a, b, c }}{% endmacro %}{{ f(1) }}{{ f(1, c=5) }}",
        "(1, 2, 0)(1, 2, 5)",
    ),
    ("{% macro f(n) %}{{ n }}{{ f(n - 1) if n }}{% endmacro %}{{ f(3) }}", "3210"),
    (
        "{% macro f() %}{{ a }}{{ i }}{% set a = 2 %}{% endmacro %}{% set a = 1 %}"
        "{% for i in 'x' %}{{ f() }}{% endfor %}{{ a }}",
        "11",
    ),
    ("{% generation %}a{% endgeneration %}", "a"),
    ("{% set t | upper | trim %} a {% endset %}{{ t }}", "A"),
    ("{% filter replace('a', 'b') | upper %}a{{ 1 }}{% endfilter %}", "B1"),
    (
        "a\n  {% raw %}\n{{ b }}{% if %}\n  {% endraw %}\nc {%- raw -%} d {%- endraw -%} e",
        "a\n\n{{ b }}{% if %}\ncde",
    ),
    ("{% set a = 1 %}{% with a = 2, b = a %}{{ a, b }}{% endwith %}{{ a }}", "(2, 1)1"),
    (
        "{% macro m(x) %}<{{ caller(x + 1) }}>{% endmacro %}{% call(y) m(1) %}{{ y }}{% endcall %}",
        "<2>",
    ),
    (
        "{% macro m() %}{{ caller() if caller }}.{% endmacro %}"
        "{{ m() }}{% call m() %}a{% endcall %}",
        ".a.",
    ),
    ("{% macro m(a) %}{{ varargs, kwargs }}{% endmacro %}{{ m(1, 2, b=3) }}", "((2,), {'b': 3})"),
    ("{% macro m() %}a{% endmacro %}{{ namespace(f=m).f() }}", "a"),
    (
        "{% for x in [1, [2, [3]]] recursive %}"
        "{{ loop(x) if x is iterable else loop.depth }}{% endfor %}",
        "123",
    ),
    ("{% for x in 'abc' %}{{ loop.cycle(0, 1) }}{% endfor %}", "010"),
    ("{% for x in 'a' %}{% break %}{% else %}b{% endfor %}", "b"),
]

CASES = [("{{ " + source + " }}", printed) for source, printed in EXPRESSIONS] + STATEMENTS
