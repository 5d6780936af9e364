"""Each kind of block and span, and code in several languages."""

import sys
from pathlib import Path

REPLIES = (
    "# Title\n\n*a* **b** `c` ~~d~~ [e](http://f) ![g](h) &amp;\n\n---\n",
    "1. one\n   - [x] two\n\n> three\n> > 天気\n",
    "```md\n```\na\n```\n```\n\n```diff\n-a\n+b\n```\n$$\n\\(a*b\\) $c$\n$$\n",
    r"$x_i^{n+1}$ \(\frac{-b \pm \sqrt[3]{a}}{2a}\) \boxed{\hat x \not\in \mathbb{R}} $5 and $10",
    "\\[\n\\begin{aligned} a &= \\left( \\text{b} \\right) \\\\[2pt]\n&= x_q\n\\end{aligned}\\]",
    r"$$\begin{pmatrix} 1 & \binom{n}{k} \\ 2\frac12 & {a}^2 \end{pmatrix}$$",
    "|a|b|\n|:-:|--:|\n|one two|🙂|\n",
    '```c\n/* a */ int b = 0x1; // "c"\n```\n\n~~~python\ndef f(): # g\n  """h"""',
)

for number, reply in enumerate(REPLIES):
    Path(sys.argv[1], str(number)).write_bytes(b"\x14\x08" + reply.encode())
