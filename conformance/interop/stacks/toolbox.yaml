# Two read-only tools and a prompt, on a SQLite database in memory.
kind: source
name: memory
type: sqlite
database: ":memory:"
---
kind: tool
name: echo
type: sqlite-sql
source: memory
description: Returns the text.
statement: SELECT ? AS text
parameters: [{ name: text, type: string, description: Any text. }]
annotations: { readOnlyHint: true }
---
kind: tool
name: add
type: sqlite-sql
source: memory
description: Adds two integers.
statement: SELECT ? + ? AS sum
parameters:
  - { name: a, type: integer, description: The first. }
  - { name: b, type: integer, description: The second. }
annotations: { readOnlyHint: true }
---
kind: prompt
name: review
description: Asks for a review.
messages: [{ content: "Review {{.topic}}." }]
arguments: [{ name: topic, description: What to review. }]
