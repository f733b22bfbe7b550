name: seo-article
description: An article faces keyword, readability and link rules in parallel with a model analyst.

inputs:
  topic: string
  keyword: { type: string, minLength: 1 }
  link: { type: string, format: uri }   # the page that the article must link to
  words: { type: integer, default: 600, minimum: 1 }

state: { uses: 0, sentences: 0 }

models:                          # whichever is chosen; the caps bound what a run can cost
  default: { max_input_tokens: 32000, max_tokens: 8000 }

steps:
  write:
    role: writer
    revise: edits                # a revision costs only the words that change
    prompt: >-
      Write a Markdown article of about {{ inputs.words }} words on the topic below, for someone who
      searched for "{{ inputs.keyword }}". Start with a `# ` title that holds that exact phrase, and
      use the phrase about once in every 100 words. Use `## ` headings and short sentences.
      Link to {{ inputs.link }} once, as [words that describe the page](address), and to nothing else.
    set:                         # counted once, for the rules below
      uses: "{{ draft | replace(inputs.link, '') | lower | split(inputs.keyword | lower) | list | length - 1 }}"
      sentences: >-
        {{ draft | replace("? ", "\n") | replace("! ", "\n") | replace(". ", "\n")
           | lines | select("matches", "\\w") | list | length }}
    next: audit

  audit:
    parallel:                    # one verdict: the worst action, with everyone's feedback
      density:
        check:
          rules:
            K-1:
              assert: 0.005 * (draft | words) <= state.uses <= 0.03 * (draft | words)
              feedback: >-
                "{{ inputs.keyword }}" appears {{ state.uses }} times in {{ draft | words }} words.
                It must appear 0.5 to 3 times in every 100.
            K-2:
              assert: inputs.keyword | lower in draft | lines | first | lower
              feedback: The title must hold "{{ inputs.keyword }}".
      readability:
        check:
          rules:
            R-1:
              assert: draft | words <= 20 * state.sentences
              feedback: Sentences average more than 20 words. Split the longest.
            R-2:
              assert: draft is matches("(?m)^## ")
              feedback: Break the article up with `## ` headings.
      links:
        check:
          rules:
            L-1:
              assert: ("](" ~ inputs.link ~ ")") in draft
              feedback: Add a Markdown link to {{ inputs.link }}.
            L-2:
              assert: draft | replace(inputs.link, "") is not matches("https?://")
              feedback: Remove every address but {{ inputs.link }}. Nobody has checked the others.
            L-3:
              assert: draft is not matches("(?i)\\[(click here|here|this link|read more)\\]")
              feedback: A link's words must describe the page that it leads to.
      analyst:
        role: reviewer
        prompt: >-
          Judge the draft as a search analyst. Does it answer, early and fully, what someone who
          searched for "{{ inputs.keyword }}" wants to know? Does the phrase read naturally, and is
          every claim credible? Keyword counts, sentence length and links are checked elsewhere.
        min_score: 70
    routes:
      proceed: end
      retry: { to: write, max: 2 }
