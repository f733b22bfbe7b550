name: translate-many
description: Maps the translation flow over several languages at once.

inputs:
  text: string
  languages:
    type: array
    items: { type: string, minLength: 1 }
    default: [French, German, Japanese]
    minItems: 1
    maxItems: 20
    uniqueItems: true

steps:
  translate:
    flow: translation.yaml       # each language has its own retries
    for_each: inputs.languages
    max_items: 20
    with: { text: "{{ inputs.text }}", language: "{{ item }}" }
    next: end                    # if one language needs a person, the others still finish

# A map's draft is the list of its items' drafts. This gives each its language.
result: "{{ dict(inputs.languages | zip(draft)) }}"
