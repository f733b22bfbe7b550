# No case can spend the reviewer's `max`: each review needs a new draft, so the writer's runs out first.
impossible:
  - reviewer -> finalizer (exhausted)

inputs: { request: A product description for a smart water bottle }

cases:
  a draft is reviewed, revised and finished:
    replies:
      supervisor: [WRITER, REVIEWER, WRITER, REVIEWER, FINISH]
      writer: [A bottle., A bottle that reminds you to drink.]
      reviewer: [retry: Say what it does., proceed]
      finalizer: ["# The bottle that reminds you to drink"]
    expect:
      path: [supervisor, writer, supervisor, reviewer, supervisor, writer, supervisor, reviewer,
             supervisor, finalizer]
      status: completed
      output: "# The bottle that reminds you to drink"

  a reviewer who is never content cannot keep it going:
    replies:
      supervisor: [WRITER, REVIEWER, WRITER, REVIEWER, WRITER, REVIEWER, WRITER, REVIEWER, WRITER,
                   REVIEWER, WRITER]
      writer: [One., Two., Three., Four., Five., Six.]
      reviewer: [retry, retry, retry, retry, retry]
      finalizer: [The last draft.]
    expect:
      status: escalated
      reason: loop_limit
      output: The last draft.
