//! A Condition's tests as Jinja expressions.
//!
//! Flowise compares text without its Markdown, and reads text as a number where it needs one. Each
//! test is written as plainly as what is known of its operands allows.

use super::Translator;
use super::names::listed;
use super::reference::{Reference, Shape, Site};
use super::template::{Piece, pieces};
use crate::export::Test;
use crate::text::quoted;

enum Operand {
    Literal(String),
    Value(Reference),
}

impl Operand {
    fn expression(&self) -> String {
        match self {
            Self::Literal(text) => quoted(text),
            Self::Value(value) => value.expression.clone(),
        }
    }

    /// As text without its Markdown.
    fn plain(&self) -> String {
        match self {
            Self::Literal(text) if is_plain(text) => quoted(text),
            _ => format!("{} | plain", self.expression()),
        }
    }

    fn number(&self) -> String {
        match self {
            Self::Literal(text) if let Ok(number) = text.parse::<serde_json::Number>() => {
                number.to_string()
            }
            // A count of visits always has a value.
            Self::Value(Reference { expression, .. })
                if expression.trim_start_matches('(').starts_with("visits") =>
            {
                expression.clone()
            }
            _ => format!("{} | number", self.expression()),
        }
    }

    /// Whether it is a choice among plain texts, of which `other` is one.
    fn can_be(&self, other: &Self) -> bool {
        let (Self::Value(Reference { shape: Shape::Choice(all), .. }), Self::Literal(text)) =
            (self, other)
        else {
            return false;
        };
        all.contains(text) && all.iter().all(|text| is_plain(text))
    }
}

/// Whether it surely holds no Markdown.
fn is_plain(text: &str) -> bool {
    let is_word = |word: &str| {
        !word.starts_with(['-', '_'])
            && word.chars().all(|c| c.is_alphanumeric() || "-_,:?!'/%".contains(c))
            && !word.split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| it.starts_with('_'))
    };
    text.split(' ').all(is_word)
}

impl Translator<'_> {
    pub(super) fn condition(&mut self, test: &Test) -> Result<String, String> {
        let [left, right] = test.operands.each_ref().map(|text| self.operand(text));
        let operator = match &*test.operation {
            "equal" => Some("=="),
            "notEqual" => Some("!="),
            "smaller" => Some("<"),
            "smallerEqual" => Some("<="),
            "larger" => Some(">"),
            "largerEqual" => Some(">="),
            _ => None,
        };
        let is_order = operator.is_some_and(|operator| operator.starts_with(['<', '>']));
        Ok(match (&*test.kind, operator, &*test.operation) {
            ("boolean", Some(operator), _) if !is_order => self.flags(&left, operator, &right),
            (kind, Some(operator), _) if kind == "number" || is_order => {
                format!("{} {operator} {}", left.number(), right.number())
            }
            // What is no number counts as 0, which is not empty.
            ("number", _, "isEmpty" | "notEmpty") => (test.operation == "notEmpty").to_string(),
            (_, _, "isEmpty") => format!("not {}", left.plain()),
            (_, _, "notEmpty") => format!(r#"{} != """#, left.plain()),
            (_, Some(operator), _) if left.can_be(&right) || right.can_be(&left) => {
                format!("{} {operator} {}", left.expression(), right.expression())
            }
            (_, Some(operator), _) => format!("{} {operator} {}", left.plain(), right.plain()),
            (_, _, "regex") => self.pattern(&left, &right),
            (_, _, "contains") => format!("{} in {}", right.plain(), left.plain()),
            (_, _, "notContains") => format!("{} not in {}", right.plain(), left.plain()),
            (_, _, "startsWith") => format!("{} is startingwith({})", left.plain(), right.plain()),
            (_, _, "endsWith") => format!("{} is endingwith({})", left.plain(), right.plain()),
            (_, _, other) => return Err(format!("{} is not an operation", listed([other]))),
        })
    }

    fn operand(&mut self, text: &str) -> Operand {
        match pieces(text)[..] {
            [] | [Piece::Literal(_)] => Operand::Literal(text.to_owned()),
            [Piece::Variable(name)] => Operand::Value(self.variable(name, Site::Run)),
            ref several => {
                let parts = several.iter().map(|piece| match piece {
                    Piece::Literal(text) => quoted(text),
                    Piece::Variable(name) => self.variable(name, Site::Run).expression,
                });
                let joined = format!("({})", parts.collect::<Vec<_>>().join(" ~ "));
                Operand::Value(Reference::new(joined, Shape::Text))
            }
        }
    }

    fn flags(&mut self, left: &Operand, operator: &str, right: &Operand) -> String {
        let holds = |are_equal: bool| (are_equal == (operator == "==")).to_string();
        match (left, right) {
            (Operand::Literal(a), Operand::Literal(b)) => holds((a == "true") == (b == "true")),
            (Operand::Value(value), Operand::Literal(flag))
            | (Operand::Literal(flag), Operand::Value(value)) => {
                self.remarks.todo(format!(
                    "Flowise made text of a variable, so it never equalled a boolean. You may have \
                     meant `{} {operator} {}`.",
                    value.expression,
                    flag == "true"
                ));
                holds(false)
            }
            _ => format!("{} {operator} {}", left.expression(), right.expression()),
        }
    }

    fn pattern(&mut self, text: &Operand, pattern: &Operand) -> String {
        if matches!(pattern, Operand::Literal(pattern) if regex::Regex::new(pattern).is_err()) {
            self.remarks.missing(
                "Rewrite its regular expression for Rust's `regex`, which has no look-around or \
                 back-references.",
            );
        }
        format!("{} | matches({})", text.plain(), pattern.expression())
    }
}
