name: quality-gate
description: A writer gets three attempts at a rule gate, and only accepted content is posted.

# Needs API_BASE_URL.

inputs:
  topic: string
  tone: { type: string, default: professional }
  words: { type: integer, default: 200, minimum: 1 }
  pause: { type: string, default: 0s, pattern: '^[0-9]{1,6}(ms|s|m)$' }   # between attempts

models:                          # whichever is chosen; the caps bound what a run can cost
  default: { max_input_tokens: 32000, max_tokens: 8000 }

steps:
  write:
    role: writer                 # a rewrite is shown the last draft and what was wrong with it
    prompt: >-
      Write about {{ inputs.words }} words on the topic below, in a {{ inputs.tone }} tone.
      The words are counted, so keep close to that number. Write plain paragraphs, with no title.
    next: gate

  gate:
    check:                       # no model: it costs nothing and cannot be talked round
      rules:
        length:
          assert: draft | length > 100
          feedback: It has {{ draft | length }} characters, and needs more than 100.
        words:
          assert: (draft | words - inputs.words) | abs <= inputs.words / 5
          feedback: >-
            It has {{ draft | words }} words, and must be within 20% of {{ inputs.words }}.
            {{ "Add" if draft | words < inputs.words else "Cut" }} about
            {{ (draft | words - inputs.words) | abs }}.
      score: >-
        (50 if draft | length > 100 else 0)
        + (50 if (draft | words - inputs.words) | abs <= inputs.words / 5 else 20)
    min_score: 80
    routes:
      proceed: post
      retry: { to: pause, max: 2 }   # after that the run ends escalated, with its best draft

  pause:
    sleep: "{{ inputs.pause }}"
    next: write

  post:
    http:
      url: "{{ env.API_BASE_URL }}/content"
      json:
        topic: "{{ inputs.topic }}"
        content: "{{ draft }}"
        score: "{{ gates.gate.score }}"
        attempts: "{{ visits.write }}"
    next: end
