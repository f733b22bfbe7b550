name: brand-image
description: An image must pass a size check and a review of its composition, or a designer is told.

# Needs OPENAI_API_KEY, SMTP_URL, ALERT_FROM and ALERT_TO.

inputs:
  subject: string

models:                          # whichever is chosen; the caps bound what a run can cost
  default: { max_input_tokens: 32000, max_tokens: 8000 }

steps:
  illustrate:
    role: illustrator            # a retry is shown the gates' notes
    prompt: |
      A banner of the subject below, which keeps to our brand rules:

      {% include "brand-image/rules.v1.yaml" %}
    with: { size: 1536x1024 }
    next: size

  size:                          # the free gate goes first
    check:
      rules:
        D-1:
          assert: draft.width >= 1200
          feedback: It is {{ draft.width }} pixels wide, and must be at least 1200.
        D-2:
          assert: draft.width * 2 == draft.height * 3
          feedback: It is {{ draft.width }}x{{ draft.height }}, and must be a 3:2 landscape.
    routes: { proceed: composition, retry: { to: illustrate, max: 1 } }

  composition:
    role: reviewer               # is shown the image
    prompt: >-
      Judge the attached image by the rules. Whoever makes the next one will not see this one, so for
      each broken rule say what the image should show. Alert if it has a real person or another
      company's mark.
    rules: brand-image/rules.v1.yaml
    routes: { proceed: end, retry: { to: illustrate, max: 2 }, alert: end }

alerter:                         # the best image is attached
  email:
    smtp: "{{ env.SMTP_URL }}"
    from: "{{ env.ALERT_FROM }}"
    to: "{{ env.ALERT_TO }}"
    subject: "An image needs a designer: {{ inputs.subject }}"
    body: |
      Run {{ run.id }} stopped: {{ run.error or run.reason }}

      What the gates said:
      {{ feedback }}
