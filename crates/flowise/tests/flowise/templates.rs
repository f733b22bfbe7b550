//! Flowise's own templates, from the folder that `FLOWISE_TEMPLATES` names.

use std::path::PathBuf;

use redraft_flowise::{Import, Level, import};
use redraft_runtime::Scripted;
use serde_json::{Value, json};

use crate::running::{counting, problems, run};

fn template(name: &str) -> Import {
    let folder = std::env::var_os("FLOWISE_TEMPLATES").expect("FLOWISE_TEMPLATES names a folder");
    let path = PathBuf::from(folder).join(format!("{name}.json"));
    let text =
        std::fs::read_to_string(&path).unwrap_or_else(|it| panic!("{}: {it}", path.display()));
    let import = import(&text, name, None).unwrap();
    for trace in ["<p>", "<span", "&lt;", "$flow", "testpwd", "has no value here"] {
        assert!(!import.yaml.contains(trace), "{name} holds {trace}");
    }
    import
}

fn scenarios(all: &[&str]) -> Vec<Value> {
    all.iter().map(|scenario| json!({ "scenario": scenario })).collect()
}

fn directions(all: &[&str]) -> Scripted {
    let direction = |next| json!({ "next": next, "instructions": "Do it.", "reasoning": "So." });
    counting().step("supervisor", all.iter().map(direction))
}

#[tokio::test]
#[ignore = "needs Flowise's templates in FLOWISE_TEMPLATES"]
async fn the_templates_that_are_whole_run_to_their_end() {
    let plan = json!({ "subagents": [{ "task": "A" }, { "task": "B" }] });
    let research = |rounds: &[&str]| {
        counting().step("planner", vec![plan.clone(); 5]).step("more_subagents", scenarios(rounds))
    };
    let (more, enough) = ("More subagents are needed", "Findings are sufficient");
    let answers = json!({ "output": [{ "answer": "A", "reason": "B" }] });
    let handoff =
        counting().step("detect_user_intention", scenarios(&["User is looking for item"]));
    for (name, model, ending) in [
        (
            "supervisor-worker",
            directions(&["SOFTWARE", "REVIEWER", "FINISH"]),
            "completed generate_final_answer3",
        ),
        (
            "supervisor-worker",
            directions(&["SOFTWARE", "REVIEWER"].repeat(5)),
            "escalated software_engineer9",
        ),
        ("agents-handoff", handoff, "completed sales_agent1"),
        ("translator", counting(), "completed translator1"),
        ("simple-rag", counting(), "completed qna1"),
        (
            "structured-output",
            counting().step("strutured_output", [answers.clone()]),
            &format!("completed {answers}"),
        ),
        ("iterations", counting(), "completed agent5"),
        ("interacting-with-api", counting(), r#"completed {"items":[{"id":7}],"ok":true}"#),
        ("deep-research-with-multi-turn-conversations", counting(), "completed agent_214"),
        ("deep-research-with-subagents", research(&[more, enough]), "completed writer_agent6"),
        ("deep-research-with-subagents", research(&[more; 5]), "escalated writer_agent15"),
    ] {
        let input = if name.ends_with("subagents") { "query" } else { "question" };
        let ran = run(&template(name), model, json!({ input: "Tea?" })).await;
        assert_eq!(ran.ending(), ending, "{name}");
    }
}

#[test]
#[ignore = "needs Flowise's templates in FLOWISE_TEMPLATES"]
fn the_others_lack_only_the_nodes_that_they_name() {
    for (name, steps) in [
        ("agentic-rag", &["retriever_vector_db"][..]),
        ("human-in-the-loop", &["send_email"]),
        ("sql-agent", &["get_db_schema", "run_sql_query"]),
        ("workplace-chat", &["post_to_slack", "post_to_teams"]),
    ] {
        let mut import = template(name);
        let missing = import.notices.iter().filter(|notice| notice.level == Level::Missing);
        assert_eq!(missing.filter_map(|notice| notice.step.as_deref()).collect::<Vec<_>>(), steps);
        let mended = import.yaml.replace("todo: replace", "role: agent\n    prompt: replace");
        import.yaml = mended.replace("knowledge/ai_paper", "src");
        assert_eq!(problems(&import), None, "{name}");
    }
}
