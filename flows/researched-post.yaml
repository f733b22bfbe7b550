name: researched-post
description: A supervisor's team writes from a folder of documents, and is held to what they say.

inputs:
  request: string

knowledge:
  facts: researched-post/knowledge   # put your own Markdown, text, HTML and PDF files here

models:                          # whichever are chosen; the caps bound what a run can cost
  default: { max_input_tokens: 32000, max_tokens: 8000 }
  fast: { max_input_tokens: 32000, max_tokens: 8000 }

steps:
  supervisor:
    role: supervisor
    model: fast
    prompt: The writer's documents are searched with your instructions, so name the facts that it needs.
    routes:
      WRITER: { to: writer, when: not draft or verdict == "retry" }
      REVIEWER: { to: reviewer, when: draft and not verdict }
      FINISH: { to: end, when: verdict == "proceed" }
  writer:
    role: writer
    prompt: Take each fact from the passages, and leave out whatever they do not support.
    knowledge: facts
    next: { to: supervisor, max: 4 }
  reviewer:                          # is shown the passages that the writer was
    role: reviewer
    rules:
      F-1: Every figure and claim about the product is supported by a passage.
      F-2: The draft answers the request.
    next: { to: supervisor, max: 4 }
