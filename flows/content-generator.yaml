name: content-generator
description: A supervisor steers a writer and a reviewer, and a finalizer delivers Markdown.

inputs:
  request: string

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
