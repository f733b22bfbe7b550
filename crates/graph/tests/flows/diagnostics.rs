use insta::assert_snapshot;

use crate::{load, problems};

#[test]
fn a_problem_is_shown_at_its_source() {
    let problems = load(
        "steps:
  writer: { role: writer, next: reviewer }
  reviewer:
    role: reviewer
    routes:
      proceed: end
      retry: writer
",
    );
    assert_snapshot!(problems.unwrap_err(), @"
    error[unbounded-cycle]: `writer -> reviewer -> writer` can repeat forever
     --> essay.yaml:7:14
      |
    7 |       retry: writer
      |              ^^^^^^
      |
    hint: bound this edge: `retry: { to: writer, max: 2 }`
    ");
}

#[test]
fn every_problem_is_reported_at_once() {
    assert_snapshot!(problems(
r#"inputs: { topic: string }
steps:
  writer:
    role: writer
    promt: Write.
    system: "About {{ inputs.topik }}"
    next: reviewer
  reviewer:
    role: reviewer
    routes: { retry: writer }
  extra:
    role: reveiwer
    next:
      - { to: finaliser, when: verdict == "approve" }
"#), @r#"
    5:5 unknown-key: unknown key `promt` / did you mean `prompt`?
    6:23 unknown-variable: unknown variable `inputs.topik` / did you mean `topic`?
    10:5 missing-route: this gate has no route for `proceed` / add `proceed: end`
    10:22 unbounded-cycle: `writer -> reviewer -> writer` can repeat forever / bound this edge: `retry: { to: writer, max: 2 }`
    11:3 unreachable-step: no path leads to `extra` / a run starts at the first step; route to this one, or remove it
    12:11 unknown-role: unknown role `reveiwer` / did you mean `reviewer`?
    13:5 missing-route: `extra` has no edge for when no condition holds / end the list with an edge that has no `when`, such as `end`
    14:15 unknown-step: unknown step `finaliser` / choose from `writer`, `reviewer`, `extra`, `end`
    14:44 impossible-condition: `verdict` is never "approve" / choose from `proceed`, `retry`, `alert`
    "#);
}

#[test]
fn each_cycle_through_one_step_is_spelled_out() {
    assert_snapshot!(problems(
"steps:
  boss: { role: supervisor, routes: { A: a, B: b, DONE: end } }
  a: { role: writer, next: boss }
  b: { role: agent, next: [{ to: b, when: output == 'again' }, boss] }
"), @"
    3:28 unbounded-cycle: `boss -> a -> boss` can repeat forever / bound this edge: `next: { to: boss, max: 2 }`
    4:34 unbounded-cycle: `b -> b` can repeat forever / bound this edge: `next: { to: b, max: 2 }`
    4:64 unbounded-cycle: `boss -> b -> boss` can repeat forever / bound this edge: `next: { to: boss, max: 2 }`
    ");
}

#[test]
fn the_jump_to_exhausted_is_unbounded() {
    assert_snapshot!(problems("steps: { a: { role: writer, next: { to: a, max: 2, exhausted: a } } }"), @"1:63 unbounded-cycle: `a -> a` can repeat forever / the jump to `exhausted` has no bound of its own; point it out of the loop");
}

#[test]
fn a_mistake_is_not_reported_again_as_its_consequences() {
    assert_snapshot!(problems(
"inputs: { n: int }
steps:
  a: { role: writer, prompt: '{{ inputs.n }}', nxt: b }
  b: { role: agent, next: { to: a, maxx: 2 } }
  c: writer
  d: { rol: agent, prompt: Go., next: c }
"), @r#"
    1:14 invalid-value: `n` cannot be "int" / choose from `string`, `integer`, `number`, `boolean`
    3:48 unknown-key: unknown key `nxt` / did you mean `next`?
    4:36 unknown-key: unknown key `maxx` / did you mean `max`?
    5:6 invalid-value: `c` cannot be text / write a map
    6:8 unknown-key: unknown key `rol` / did you mean `role`?
    "#);
}

#[test]
fn routes_must_fit_the_step() {
    assert_snapshot!(problems(
"steps:
  a: { role: writer, routes: { ok: b } }
  b: { role: reviewer, routes: { proceed: { to: c, when: draft }, retry: end, alrt: end } }
  c: { role: supervisor, next: d }
  d: { next: [{ to: e, max: 1 }, end] }
  e: { next: { to: f, exhausted: end } }
  f: { role: agent }
"), @"
    2:22 unknown-key: `routes` has no meaning on a step that decides nothing / only gates and supervisors have routes; use `next` with `when`
    3:52 unknown-key: `when` has no meaning on a gate's route / route to a step that has only `next`, and put the condition there
    3:79 unknown-key: a gate never decides `alrt` / did you mean `alert`?
    4:3 missing-route: this supervisor has nothing to choose from / give it `routes`, or list its choices: `output: { next: { enum: [A, B] } }`
    5:21 invalid-value: this edge is always taken, so those after it never are / give it a `when`; to go elsewhere once its `max` is spent, use `exhausted`
    6:23 unknown-key: `exhausted` has no meaning on an edge without `max` / add a `max`
    7:3 missing-route: `f` leads nowhere / add `next: STEP`, or `next: end`
    ");
}

#[test]
fn max_from_an_input_needs_a_maximum() {
    assert_snapshot!(problems(
"inputs: { rounds: integer }
steps:
  a: { next: { to: b, max: inputs.rounds } }
  b: { next: { to: c, max: inputs.round } }
  c: { next: { to: d, max: -1 } }
  d: { next: { to: end, max: 2.5 } }
"), @"
    3:28 invalid-value: `inputs.rounds` must be an integer with a `maximum` of at most 100000, or it bounds nothing / declare `rounds: { type: integer, default: 2, maximum: 10 }`
    4:28 unknown-variable: unknown variable `inputs.round` / did you mean `rounds`?
    5:28 invalid-value: `max` cannot be -1 / the least is 0
    6:30 invalid-value: `max` cannot be a decimal number / write a whole number or text
    ");
}

#[test]
fn variables_are_checked_down_to_their_fields() {
    assert_snapshot!(problems(
"inputs: { topic: string }
state: { notes: '' }
steps:
  plan:
    role: agent
    output: { kind: { enum: [post, memo] }, title: string }
    prompt: |
      {{ topic }} {{ output.kind }} {{ env.KEY }} {{ visits.plann }} {{ gates.plan }}
      {% for line in state.notes %}{{ loop.index }} {{ line.anything }}{% endfor %}
    set: { note: '{{ steps.plan.titel }}', notes: '{{ inputs.topic.name | shout }}' }
    next:
      - { to: end, when: \"output.kind in ['post', 'blog']\" }
      - { to: end, when: \"'Memo' != steps['plan'].kind\" }
      - { to: end, when: draft.lower() or draft | matches('(') }
      - { to: end, when: draft = 1 }
      - end
"), @r#"
    8:10 unknown-variable: unknown variable `topic` / did you mean `inputs.topic`?
    8:22 unknown-variable: unknown variable `output` / `output` exists only after a step's work, in its `set` and `next`; try `steps.NAME`
    8:40 unknown-variable: unknown variable `env` / `env.NAME` is read only in `models`, `tools`, `http` and `email`, so that no secret reaches a prompt; pass an input
    8:54 unknown-variable: unknown variable `visits.plann` / did you mean `plan`?
    8:73 unknown-variable: unknown variable `gates.plan` / there are none here
    10:12 unknown-variable: unknown state key `note` / did you mean `notes`? (or declare it under `state`)
    10:22 unknown-variable: unknown variable `steps.plan.titel` / did you mean `title`?
    10:55 unknown-variable: unknown variable `inputs.topic.name` / `inputs.topic` has no fields
    10:75 invalid-template: unknown filter `shout` / the filters are Jinja's, such as `length`, `lower` and `join`, with `words`, `matches`, `plain`, `number` and `fromjson`
    12:52 impossible-condition: `output.kind` is never "blog" / choose from `post`, `memo`
    13:28 impossible-condition: `steps.plan.kind` is never "Memo" / did you mean `memo`?
    14:32 invalid-template: unknown method `lower` / values have filters, not methods: `draft | lower`
    14:51 invalid-template: `(` is not a regular expression: unclosed group / the syntax is that of Rust's `regex` crate
    15:26 invalid-template: syntax error: unexpected input after expression / a condition is a Jinja expression, such as `verdict == "retry" and not draft`
    "#);
}

#[test]
fn keys_must_fit_the_kind_of_step() {
    assert_snapshot!(problems(
"steps:
  a: { prompt: Go., next: b }
  b: { role: writer, min_score: 80, rules: { A: x }, with: { x: 1 }, timeout: 30, model: fats, next: c }
  c: { role: word_limit, model: fast, with: { limt: 5 }, next: end }
"), @"
    2:8 unknown-key: `prompt` has no meaning on a step without a role / it needs a role, such as `role: agent`
    3:22 unknown-key: `min_score` has no meaning on a step that is not a gate / put it on the reviewer or the check
    3:37 unknown-key: `rules` has no meaning on the role `writer` / put the rules on a reviewer
    3:54 unknown-key: `with` has no meaning on the role `writer` / it takes no settings
    3:79 invalid-value: `30` is not a duration / write a number and a unit: `500ms`, `30s`, `10m`
    3:90 unknown-model: unknown model `fats` / did you mean `fast`? (or write `provider/name`, such as `openai/gpt-4o`)
    4:26 unknown-key: `model` has no meaning on the role `word_limit` / it calls no model; its settings go under `with`
    4:47 unknown-key: the role `word_limit` takes no `limt` / did you mean `limit`?
    ");
}

#[test]
fn fields_must_be_sound_schemas() {
    assert_snapshot!(problems(
"inputs:
  a: { type: integer, defualt: 2 }
  b: { type: integer, default: 20, maximum: 10 }
  c: { type: text }
steps: { only: { next: end } }
"), @r#"
    2:23 unknown-key: unknown key `defualt` / did you mean `default`?
    3:32 invalid-value: the default does not fit its field: 20 is greater than the maximum of 10 / change one or the other
    4:14 invalid-value: "text" is not valid here in a JSON Schema / a schema is written as `{ type: integer, default: 2, maximum: 10 }`
    "#);
}

#[test]
fn a_draft_written_after_the_gate_is_a_warning() {
    let flow = "steps:
  writer: { role: writer, next: reviewer }
  reviewer: { role: reviewer, routes: { proceed: polish, retry: { to: writer, max: 2 } } }
  polish: { role: finalizer, next: end }
";
    assert!(load(flow).is_ok());
    assert_snapshot!(problems(flow), @"4:3 ungated-draft: the draft of `polish` reaches `end` unjudged, so it is never approved / put a gate after this step, or move the step before the gate");
    assert_eq!(
        problems(
            &flow
                .replace("proceed: polish", "proceed: end")
                .replace("to: writer", "to: polish")
                .replace("next: end", "next: reviewer")
        ),
        ""
    );
}

#[test]
fn text_that_is_not_a_flow_says_why() {
    let texts = [
        "",
        "- a list",
        "steps: {}",
        "step: { a: { next: end } }",
        "steps:\n\ta: { next: end }",
        "steps:\n  a:\n    prompt: {{ inputs.x }}",
        "steps:\n  a: { next: end }\n  a: { next: end }",
        "steps:\n  end: { next: end }",
        "steps:\n  a:\n    role: agent\n    prompt: |\n      Fine.\n      Not {{ fine\n    next: end",
    ];
    assert_snapshot!(texts.map(problems).join("\n"), @r#"
    1:1 invalid-value: the file cannot be empty / write a map
    1:1 invalid-value: the file cannot be a list / write a map
    1:1 invalid-value: the flow has no steps / a flow has from 1 to 2000 steps, those of its sub-flows included
    1:1 unknown-key: unknown key `step` / did you mean `steps`?
    2:2 syntax: tabs disallowed within this context (block indentation) / indent with spaces, not tabs
    3:14 syntax: expected string scalar / put quotes around a template: `key: "{{ name }}"`
    3:3 syntax: duplicate mapping key `a` is not allowed here / check the indentation, and put quotes around text that holds `: ` or ` #`
    2:3 invalid-value: a step cannot be named `end` / use letters, digits, `_` and `-`; `end` is the way out of a flow
    6:7 invalid-template: syntax error: unexpected end of input, expected end of variable block / to send `{{`, `{%` or `{#` as they are, put them between `{% raw %}` and `{% endraw %}`
    "#);
}

#[test]
fn columns_count_characters() {
    assert_snapshot!(problems("steps:\n  größe: { description: 日本語, next: nirgendwo }"), @"2:36 unknown-step: unknown step `nirgendwo` / choose from `größe`, `end`");
}

#[test]
fn a_step_does_one_thing_and_a_group_holds_only_what_can_run_at_once() {
    assert_snapshot!(problems(
"steps:
  a: { role: writer, sleep: 1s, for_each: x, next: b }
  b:
    parallel:
      a: { role: writer, next: end }
      c: { role: reviewer }
      d: { human: Fine? }
    next: c
"), @"
    2:22 unknown-key: `sleep` has no meaning on a step with `role` / a step does one thing; make this a step of its own
    2:33 unknown-key: `for_each` has no meaning on a step with `role` / it belongs beside `flow`
    5:7 invalid-value: another step is named `a` too / members of a group are named in templates as steps are; rename one
    5:26 unknown-key: `next` has no meaning on a step that has no routing / a group routes for its members, and the alerter ends the run
    6:7 invalid-value: `c` would judge the draft while `a` replaces it / run one after the other
    7:7 invalid-value: a person, a supervisor or a group cannot be in a group / make it a step of its own, or put it in a `flow`
    7:7 invalid-value: `d` would judge the draft while `a` replaces it / run one after the other
    8:11 unknown-step: unknown step `c` / choose from `a`, `b`, `end`
    ");
}

#[test]
fn checks_and_effects_are_checked_before_they_run() {
    assert_snapshot!(problems(
"alerter: { role: agent }
steps:
  a: { check: { command: [grep, '{{ draft }}'], schema: { maxLenght: 3 }, rules: { R: { assert: drat } } }, next: b }
  b: { http: { url: example.com, method: SEND, headers: { '{{ draft }}': x } }, next: c }
  c: { email: { smtp: 'smtp://host', from: a@b.example, subject: '{{ item }}', body: x }, next: d }
  d: { sleep: soon, next: end }
"), @"
    1:1 invalid-value: the alerter sends nothing / give it `http` or `email`
    3:33 invalid-value: an argument is not a template / no value of a run reaches a command line; the command reads the draft on standard input
    3:59 unknown-key: unknown key `maxLenght` / did you mean `maxLength`?
    3:97 unknown-variable: unknown variable `drat` / did you mean `draft`?
    4:21 invalid-value: this is not an address / begin with `https://`, `http://` or `{{ env.NAME }}`
    4:42 invalid-value: unknown method `SEND` / did you mean `HEAD`?
    4:74 invalid-value: `{{ draft }}` is not a header's name / a name is literal: letters, digits and `-`
    5:8 missing-key: `email` has no `to` / add `to`
    6:15 invalid-value: `soon` is not a duration / write a number and a unit: `500ms`, `30s`, `10m`
    ");
    assert_snapshot!(problems("steps: { a: { check: {}, next: end } }"), @"1:15 invalid-value: this check would pass anything / give it `rules`, a `schema` or a `command`");
}

#[test]
fn a_sub_flow_is_checked_with_its_parent() {
    assert_snapshot!(problems(
"inputs: { topic: string }
steps:
  a:
    flow:
      budget: { calls: 1 }
      inputs: { text: string }
      steps: { inner: { role: agent, prompt: '{{ inputs.topic }}', next: a } }
    with: { txt: '{{ item }}' }
    next: b
  b: { flow: essay.yaml, for_each: '[1]', next: end }
"), @"
    5:7 unused-key: `budget` is not used when this flow runs as the step `a` / the outermost flow's `budget` covers the whole run
    7:50 unknown-variable: unknown variable `inputs.topic` / choose from `text`
    7:74 unknown-step: unknown step `a` / choose from `inner`, `end`
    8:13 unknown-key: the flow `a` takes no `txt` / did you mean `text`?
    8:22 unknown-variable: unknown variable `item` / `item` exists only in `with`, beside `for_each`
    10:14 invalid-value: `essay.yaml` would run within itself / a flow cannot be recursive; use a bounded loop
    10:26 missing-key: `for_each` has no bound / add `max_items`, so that the flow's worst case is known
    ");
}

#[test]
fn a_gate_that_is_not_shown_the_draft_is_a_warning() {
    let flow = "steps: { a: { role: writer, next: b }, b: { role: reviewer, context: none, prompt: 'Judge.', next: end } }";
    assert!(problems(flow).contains("blind-gate"));
    assert_eq!(problems(&flow.replace("Judge.", "Judge {{ draft }}")), "");
}

#[test]
fn a_request_has_one_body() {
    let flow = "steps: { a: { http: { url: 'http://h', json: 1, body: text }, next: end } }";
    assert!(problems(flow).contains("this request has more than one body"));
}
