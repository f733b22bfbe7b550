name: slack-message
description: Turns a conversation into a Slack message, in a fixed number of draft and feedback rounds.

inputs:
  conversation: string
  rounds: { type: integer, default: 2, minimum: 1, maximum: 10 }   # a caller can give some customers more

models:                          # whichever is chosen; the caps bound what a run can cost
  default: { max_input_tokens: 64000, max_tokens: 8000 }

steps:
  write:
    role: writer
    prompt: >-
      Write one Slack message for teammates who missed the conversation below. Lead with the
      decision or the request, then say who does what and by when. Use only what the conversation
      says. Keep it under 120 words, with no greeting or headings. Slack's bold is *one asterisk*.
    next: critique

  critique:
    role: reviewer               # with `next` rather than `routes`, it advises and cannot reject
    prompt: >-
      The draft is a Slack message for teammates who missed the conversation below. Name anything
      that it gets wrong or leaves out, and anything that a busy reader could do without.
    next:                        # the rounds are a condition, so finishing them is a normal ending
      - { when: visits.write < inputs.rounds, to: write, max: 9 }
      - end
