//! What a compiled template refers to, read off its instructions.

use std::collections::BTreeSet;

use minijinja::machinery::{Instruction, Instructions};
use serde_json::Value;

#[derive(Default)]
pub(crate) struct Uses {
    pub reads: Vec<Read>,
    /// Names that the template binds itself.
    pub locals: BTreeSet<String>,
    pub filters: BTreeSet<String>,
    pub tests: BTreeSet<String>,
    pub functions: BTreeSet<String>,
    /// Methods, which values do not have.
    pub methods: BTreeSet<String>,
    /// Literal arguments of `matches`.
    pub patterns: Vec<String>,
    /// Included paths. `None` is one that is not a literal.
    pub includes: Vec<Option<String>>,
}

/// A variable with the fields that follow it, such as `steps.writer.title`.
pub(crate) struct Read {
    pub path: Vec<String>,
    /// The constants that it is compared with.
    pub compared_with: Vec<Value>,
    /// Whether a `default` filter follows.
    pub has_default: bool,
}

impl Uses {
    pub(crate) fn of<'a>(blocks: impl IntoIterator<Item = &'a Instructions<'a>>) -> Self {
        let code: Vec<_> =
            blocks.into_iter().flat_map(|block| (0..).map_while(|at| block.get(at))).collect();
        let mut uses = Self::default();
        for (at, instruction) in code.iter().enumerate() {
            let constant = match code[..at] {
                [.., Instruction::LoadConst(value)] => Some(value),
                _ => None,
            };
            let literal = || constant.and_then(|value| value.as_str()).map(str::to_owned);
            let note = |names: &mut BTreeSet<String>, name: &str| names.extend([name.to_owned()]);
            match **instruction {
                Instruction::Lookup(root) => uses.reads.push(read(root, constant, &code[at + 1..])),
                Instruction::StoreLocal(name) => note(&mut uses.locals, name),
                Instruction::ApplyFilter("matches", ..)
                | Instruction::PerformTest("matches", ..) => {
                    uses.patterns.extend(literal());
                }
                Instruction::ApplyFilter(name, ..) => note(&mut uses.filters, name),
                Instruction::PerformTest(name, ..) => note(&mut uses.tests, name),
                Instruction::CallFunction(name, _) => note(&mut uses.functions, name),
                Instruction::CallMethod(name, _) => note(&mut uses.methods, name),
                Instruction::PushLoop(_) => note(&mut uses.locals, "loop"),
                Instruction::Include(_) | Instruction::LoadBlocks => uses.includes.push(literal()),
                _ => {}
            }
        }
        uses
    }
}

fn read(root: &str, before: Option<&minijinja::Value>, mut rest: &[&Instruction<'_>]) -> Read {
    use Instruction::{ApplyFilter, Eq, GetAttr, GetItem, In, LoadConst, Ne};
    let mut path = vec![root.to_owned()];
    loop {
        let (field, length) = match rest {
            [GetAttr(field), ..] => (*field, 1),
            [LoadConst(key), GetItem, ..] if let Some(field) = key.as_str() => (field, 2),
            _ => break,
        };
        path.push(field.to_owned());
        rest = &rest[length..];
    }
    let json = |value| serde_json::to_value(value).unwrap_or_default();
    let compared_with = match (before, rest) {
        (_, [LoadConst(value), Eq | Ne, ..]) | (Some(value), [Eq | Ne, ..]) => vec![json(value)],
        (_, [LoadConst(values), In, ..]) => json(values).as_array().cloned().unwrap_or_default(),
        _ => Vec::new(),
    };
    let has_default = matches!(rest, [LoadConst(_), ApplyFilter("default" | "d", ..), ..]);
    Read { path, compared_with, has_default }
}
