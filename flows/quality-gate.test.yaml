env: { API_BASE_URL: "https://api.example.com" }
inputs: { topic: Green tea, words: 20, pause: 30s }

cases:
  a rewrite is accepted and posted:
    replies:
      write:
        - Tea is good.
        - &good >-
          Green tea keeps its fresh flavour because growers steam the leaves soon after picking,
          before the air can darken them.
    expect:
      path: [write, gate, pause, write, gate, post]
      approved: true
      output: *good
      requests:
        - method: POST
          url: https://api.example.com/content
          json: { topic: Green tea, content: *good, score: 100, attempts: 2 }

  three misses post nothing, and the best is kept:
    inputs: { words: 200 }
    replies:
      write: [Tea is good., *good, Tea is very good.]
    expect:
      path: [write, gate, pause, write, gate, pause, write, gate]
      status: escalated
      reason: loop_limit
      output: *good
      gates: { gate: { score: 70, failed: [words] } }
      requests: []

  a refused post fails the run, and the draft is kept:
    replies:
      write: [*good]
    http:
      post: [{ status: 403, body: Not allowed }]
    expect:
      status: failed
      error: { contains: HTTP 403 Not allowed }
      output: *good
