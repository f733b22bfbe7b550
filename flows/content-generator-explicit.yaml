name: content-generator-explicit
description: The same team, wired by hand with state, a condition step and the whole transcript.

inputs:
  request: string

state:
  next: ""
  instruction: ""

models:                          # whichever are chosen; the caps bound what a run can cost
  default: { max_input_tokens: 64000, max_tokens: 8000 }
  fast: { max_input_tokens: 64000, max_tokens: 8000 }

steps:
  supervisor:
    role: supervisor
    model: fast
    context: transcript
    prompt: >-
      Choose who acts next. WRITER writes or revises the draft, REVIEWER judges it,
      and FINISH delivers it.
    output:
      next: { enum: [WRITER, REVIEWER, FINISH] }
    set:
      next: "{{ output.next }}"
      instruction: "{{ output.instructions }}"
    next: dispatch

  dispatch:                      # no role: this step only routes
    next:                        # whatever was chosen, a piece is written and reviewed first
      - { to: finalizer, when: state.next == "FINISH" and visits.reviewer > 0 }
      - { to: writer, when: not draft or (state.next == "WRITER" and visits.reviewer > 0) }
      - reviewer

  writer:
    role: writer
    context: transcript
    prompt: "{{ state.instruction }}"
    next: { to: supervisor, max: 5, exhausted: finalizer }
  reviewer:
    role: reviewer
    context: transcript
    prompt: "{{ state.instruction }}"
    next: { to: supervisor, max: 5, exhausted: finalizer }
  finalizer:
    role: finalizer
    context: transcript
    prompt: Finish the latest draft, with the reviewer's feedback worked in.
    next: end
