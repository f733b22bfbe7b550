inputs: { request: A product description for a smart water bottle }

cases:
  a piece is written and reviewed, however early the supervisor would finish:
    replies:
      supervisor: [FINISH, FINISH, FINISH]
      writer: [A bottle that reminds you to drink.]
      reviewer: [proceed]
      finalizer: ["# The bottle that reminds you to drink"]
    expect:
      path: [supervisor, dispatch, writer, supervisor, dispatch, reviewer, supervisor, dispatch,
             finalizer]
      status: completed
      output: "# The bottle that reminds you to drink"

  a supervisor who always picks the writer is stopped:
    replies:
      supervisor: [WRITER, WRITER, WRITER, WRITER, WRITER, WRITER, WRITER]
      writer: [One., Two., Three., Four., Five., Six.]
      reviewer: [retry: Say more.]
      finalizer: [The last draft.]
    expect: { status: escalated, reason: loop_limit, output: The last draft. }

  so is one who always picks the reviewer:
    replies:
      supervisor: [WRITER, REVIEWER, REVIEWER, REVIEWER, REVIEWER, REVIEWER, REVIEWER]
      writer: [A bottle.]
      reviewer: [retry: Say what it does.]   # its rejection of the same draft is repeated for free
      finalizer: [The last draft.]
    expect: { status: escalated, reason: loop_limit, output: The last draft. }
