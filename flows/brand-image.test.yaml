env:
  SMTP_URL: smtps://mail.example.com
  ALERT_FROM: redraft@example.com
  ALERT_TO: design@example.com
inputs: { subject: A water bottle on a desk at sunrise }

cases:
  each gate sends it back once, and then it passes:
    replies:
      illustrate: [1024x1024, 1536x1024, 1536x1024]
      composition:
        - { retry: Keep the left third empty., failed: [C-2] }
        - proceed
    expect:
      path: [illustrate, size, illustrate, size, composition, illustrate, size, composition]
      approved: true
      output: { width: 1536, height: 1024 }
      emails: []

  a designer gets the best image when the composition never passes:
    replies:
      illustrate: [1536x1024, 1800x1200, 1536x1024]
      composition:
        - { action: retry, score: 40 }
        - { action: retry, score: 70, feedback: Too much red. }
        - { action: retry, score: 50 }
    expect:
      reason: loop_limit
      emails:
        - to: [design@example.com]
          body: { contains: Too much red. }
          attachments: [{ width: 1800 }]

  a model that keeps to the wrong size is never reviewed:
    replies:
      illustrate: [1024x1024, 1024x1024]
    expect:
      reason: loop_limit
      gates: { size: { failed: [D-1, D-2] } }

  another company's mark goes straight to a designer:
    replies:
      illustrate: [1536x1024]
      composition: [alert: The bottle bears a logo.]
    expect:
      reason: alert
      emails: [{ subject: { contains: needs a designer } }]
