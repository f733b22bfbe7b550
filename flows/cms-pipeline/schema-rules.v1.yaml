# What the CMS accepts. Feedback cites each number, and each verdict holds a hash of these rules.

S-1:
  assert: 0 < draft.title | trim | length <= 70
  feedback: The title has {{ draft.title | trim | length }} characters, and must have 1 to 70.
S-2:
  assert: draft.slug is matches("^[a-z0-9]+(-[a-z0-9]+)*$")
  feedback: The slug must be lower-case words joined by hyphens, such as `spring-sale`.
S-3:
  assert: 0 < draft.meta_description | trim | length <= 160
  feedback: >-
    The meta description has {{ draft.meta_description | trim | length }} characters,
    and must have 1 to 160.
S-4:
  assert: draft.body | words >= 50
  feedback: The body has {{ draft.body | words }} words, and needs at least 50.
S-5:
  assert: draft.images | map(attribute="alt") | map("trim") | reject | list | length == 0
  feedback: An image is missing its alt text. Say in a sentence what each one shows.
S-6:
  assert: draft is not matches("(?i)<(script|iframe)")
  feedback: It embeds a script or a frame, which only a person may approve.
  action: alert
