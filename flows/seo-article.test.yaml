inputs: { topic: How to brew it, keyword: green tea, link: "https://example.com/kettles", words: 50 }

cases:
  one round of edits settles everyone's feedback:
    replies:
      write:
        - |
          # How to brew green tea

          Boiling water makes the leaves bitter. Let it cool for five minutes first.

          ## Time and heat

          Steep one spoonful for two minutes, at about 80 degrees. Then strain it and drink it
          while it is fresh. For a kettle that holds that heat, [click here](https://example.com/kettles).
        - edits:
            - { find: click here, replace: see our kettles }
            - { find: while it is fresh., replace: fresh. Good leaves can be steeped twice. }
      analyst: [retry: Say whether the leaves can be used again., proceed]
    expect:
      path: [write, density, readability, links, analyst, audit,
             write, density, readability, links, analyst, audit]
      approved: true
      output: { contains: "[see our kettles](https://example.com/kettles)" }

  the analyst cannot pass what the rules reject:
    replies:
      write:
        - >-
          Some say one thing about leaves and water and some say another, and you can read all of
          it at https://example.org if you have a long afternoon to spare.
        - edits: [{ find: long, replace: whole }]
        - edits: [{ find: whole, replace: free }]
      analyst: [proceed, proceed, proceed]
    expect:
      status: escalated
      reason: loop_limit
      gates:
        density: { failed: [K-1, K-2] }
        readability: { failed: [R-1, R-2] }
        links: { failed: [L-1, L-2] }
