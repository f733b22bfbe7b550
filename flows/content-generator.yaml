name: content-generator
description: A supervisor steers a writer and a reviewer, and a finalizer delivers Markdown.

inputs:
  request: string

models:                          # whichever are chosen; the caps bound what a run can cost
  default: { max_input_tokens: 32000, max_tokens: 8000 }
  fast: { max_input_tokens: 32000, max_tokens: 8000 }

steps:
  supervisor:
    role: supervisor
    model: fast                  # routing needs only the cheaper model
    routes:                      # the guards keep a weak model from skipping the review
      WRITER: { to: writer, when: not draft or verdict == "retry" }
      REVIEWER: { to: reviewer, when: draft and not verdict }
      FINISH: { to: finalizer, when: visits.reviewer > 0 }
  writer:
    role: writer
    next: { to: supervisor, max: 5, exhausted: finalizer }
  reviewer:
    role: reviewer
    next: { to: supervisor, max: 5, exhausted: finalizer }
  finalizer:
    role: finalizer
    next: end
