# No case can spend the reviewer's `max`: each review needs a new draft, so the writer's runs out first.
impossible:
  - reviewer -> end (exhausted)

inputs: { request: How long does the battery last between charges? }

cases:
  an unsupported claim is sent back, and the sources are listed:
    replies:
      supervisor: [WRITER, REVIEWER, WRITER, REVIEWER, FINISH]
      writer: [The battery lasts a year., The battery lasts 21 days.]
      reviewer:
        - { retry: The passages say 21 days., failed: [F-1] }
        - proceed
    expect:
      approved: true
      output: The battery lasts 21 days.
      sources: [battery.md, cleaning.md]

  a writer who keeps inventing is stopped:
    replies:
      supervisor: [WRITER, REVIEWER, WRITER, REVIEWER, WRITER, REVIEWER, WRITER, REVIEWER, WRITER]
      writer: [A year., Two years., Three years., Four years., For ever.]
      reviewer: [retry, retry, retry, retry]
    expect:
      reason: loop_limit
