env:
  API_BASE_URL: https://cms.example.com
  SMTP_URL: smtps://mail.example.com
  ALERT_FROM: redraft@example.com
  ALERT_TO: content@example.com
inputs: { request: Announce shared calendars to team leads. }

cases:
  each gate sends it back once, and then it becomes a review task:
    replies:
      brief:
        - &brief { type: announcement, audience: Team leads, seo_keywords: [calendar], constraints: [] }
      write:
        - &good
          title: Shared calendars are here
          slug: shared-calendars
          meta_description: See your whole team's week in one place.
          body: >-
            You can now see your whole team's week in one place. Open the calendar, choose the
            people you work with, and their plans appear beside your own. When a meeting moves,
            everyone sees the change at once. Private events stay private, and show only as busy
            time. Sign in to try it with your team today.
          images: [{ subject: The calendar, alt: Three people's weeks side by side }]
        - { <<: *good, images: [{ subject: The calendar, alt: "" }] }
        - { <<: *good, title: Share your calendar }
      brand:
        - { retry: "B-1: the title does not speak to the reader.", failed: [B-1] }
        - proceed
    expect:
      path: [brief, write, schema, brand, write, schema, write, schema, brand, review_task]
      approved: true
      requests:
        - url: https://cms.example.com/review-tasks
          json:
            brief: *brief
            content: { title: Share your calendar }
            reports: { schema: { action: proceed }, brand: { action: proceed } }
      emails: []

  spent schema retries tell the team which rules failed:
    replies:
      brief: [*brief]
      write:
        - { <<: *good, title: "", slug: Shared Calendars, body: Too short. }
        - { <<: *good, title: "", slug: Shared Calendars, body: Still too short. }
        - <<: *good
          images: [{ subject: The calendar, alt: " " }]
          meta_description: >-
            See your whole team's week in one place, move meetings without a round of messages,
            keep private events private, and find a free hour for everyone in a few seconds.
    expect:
      status: escalated
      reason: loop_limit
      gates: { schema: { failed: [S-3, S-5] } }
      requests: []
      emails:
        - to: [content@example.com]
          subject: "Content needs a person: Shared calendars are here"
          body: { contains: "S-3: The meta description has 164 characters" }

  spent brand retries tell the team too:
    replies:
      brief: [*brief]
      write: [{ <<: *good, title: Wow! }, { <<: *good, title: Wow!! }, { <<: *good, title: Wow!!! }]
      brand: [&hype { retry: "B-2: drop the exclamation marks.", failed: [B-2] }, *hype, *hype]
    expect:
      status: escalated
      reason: loop_limit
      requests: []
      emails: [body: { contains: "B-2: drop the exclamation marks." }]

  a script goes straight to a person:
    replies:
      brief: [*brief]
      write: [{ <<: *good, title: <script src=x.js> }]
    expect:
      path: [brief, write, schema]
      status: escalated
      reason: alert
      emails: [body: { contains: S-6 }]

  so does a request that is against the brand:
    replies:
      brief: [*brief]
      write: [*good]
      brand: [{ alert: The request asks us to run down a competitor., failed: [B-4] }]
    expect:
      status: escalated
      reason: alert
      requests: []
      emails: [body: { contains: run down a competitor }]
