name: cms-pipeline
description: A request becomes a brief, then content that must pass schema and brand gates to reach review.

# Needs API_BASE_URL, SMTP_URL, ALERT_FROM and ALERT_TO.

inputs:
  request: string

models:                          # whichever are chosen; the caps bound what a run can cost
  default: { max_input_tokens: 32000, max_tokens: 8000 }
  fast: { max_input_tokens: 32000, max_tokens: 8000 }

steps:
  brief:
    role: agent                  # every later role is shown its answer
    model: fast
    prompt: >-
      Turn the request below into a brief for a writer. Where it names no audience or keywords,
      choose the likeliest. List only the constraints that it really states.
    output:
      type: { enum: [blog_post, landing_page, product_page, announcement] }
      audience: string
      seo_keywords: { type: array, items: { type: string }, maxItems: 5 }
      constraints: { type: array, items: { type: string } }
    next: write

  write:
    role: writer
    prompt: |
      Write the content that the brief describes, for its audience and within its constraints.
      Work its keywords in where they read naturally. Keep to our brand rules:

      {% include "cms-pipeline/brand-rules.v1.yaml" %}
    output:                      # the limits are only described here; the schema gate enforces them
      title: { type: string, description: At most 70 characters. }
      slug: { type: string, description: Lower-case words joined by hyphens. }
      meta_description: { type: string, description: One sentence of at most 160 characters. }
      body: { type: string, description: "Markdown of at least 50 words, without the title." }
      images:
        type: array
        description: Pictures for a designer to supply, each with its alt text.
        items:
          type: object
          properties: { subject: { type: string }, alt: { type: string } }
          required: [subject, alt]
    next: schema

  schema:                        # the free gate goes first, and every rewrite passes both again
    check: { rules: cms-pipeline/schema-rules.v1.yaml }
    routes: { proceed: brand, retry: { to: write, max: 2 }, alert: end }

  brand:
    role: reviewer
    prompt: >-
      Judge only the draft's voice and terms, by the rules. For each broken rule, cite its number,
      quote the words and give a replacement. Alert only if the request itself cannot be met
      without breaking a rule.
    rules: cms-pipeline/brand-rules.v1.yaml
    routes: { proceed: review_task, retry: { to: write, max: 2 }, alert: end }

  review_task:
    http:
      url: "{{ env.API_BASE_URL }}/review-tasks"
      json:
        brief: "{{ steps.brief }}"
        content: "{{ draft }}"
        reports: { schema: "{{ gates.schema }}", brand: "{{ gates.brand }}" }
    next: end

alerter:                         # runs when retries are spent, a gate alerts or a step fails
  email:
    smtp: "{{ env.SMTP_URL }}"
    from: "{{ env.ALERT_FROM }}"
    to: "{{ env.ALERT_TO }}"
    subject: "Content needs a person: {{ draft.title or 'no draft' }}"
    body: |
      Run {{ run.id }} stopped: {{ run.error or run.reason }}

      What the gates said:
      {{ feedback }}

      The request:
      {{ inputs.request }}

      The draft:
      {{ draft }}
