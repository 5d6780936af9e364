"""Roles with and without settings."""

import sys
from pathlib import Path

ROLES = (
    "Be brief.\n",
    '---\nversion = 1\n# why\ntemperature: 0.5\nstop = a "b c"\n---\nRhyme.\n',
    '---\nreasoning off\nn-predict=9\nseed 1\nchat-template-kwargs = {"a": 1}\n---\n',
    "---\nreasoning-effort = low\nreasoning-budget = 20\ntop_k = default\n---\nx",
)

for number, role in enumerate(ROLES):
    Path(sys.argv[1], str(number)).write_text(role)
