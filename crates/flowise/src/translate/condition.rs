//! A Condition's tests as Jinja expressions.
//!
//! Flowise compares text without its Markdown, and reads text as a number where it needs one. Each
//! test is written as plainly as what is known of its operands allows.

use super::Translator;
use super::names::listed;
use super::reference::{Reference, Shape, Site};
use super::template::{Piece, pieces};
use crate::export::Test;
use crate::yaml::quoted;

/// The marks of emphasis and code, which models put around a verdict.
const MARKS: [char; 3] = ['*', '_', '`'];
/// Text whose first word is a number, as in `8`, `8/10` or `85%`.
const LEADING_NUMBER: &str = r"^\s*-?\d+(\.\d+)?[.,%]*(\s|/|$)";

enum Operand {
    Literal(String),
    Value(Reference),
}

/// As JavaScript's `parseFloat`, with 0 for what is no number.
fn leading_number(text: &str) -> f64 {
    let text = text.trim_start();
    let ends = (1..=text.len().min(32)).rev().filter_map(|end| text.get(..end)?.parse().ok());
    ends.into_iter().find(|number: &f64| number.is_finite()).unwrap_or(0.0)
}

fn without_marks(text: &str) -> String {
    text.trim_matches(MARKS).replace(['*', '`'], "")
}

fn negated(condition: String, is_negated: bool) -> String {
    if is_negated { format!("not {condition}") } else { condition }
}

impl Operand {
    fn expression(&self) -> String {
        match self {
            Self::Literal(text) => quoted(text),
            Self::Value(value) => value.expression.clone(),
        }
    }

    /// As text without its marks.
    fn bare(&self) -> String {
        match self {
            Self::Literal(text) => quoted(&without_marks(text)),
            Self::Value(Reference { expression, shape }) if is_unmarked(shape) => {
                format!(r#"({expression} or "")"#)
            }
            Self::Value(Reference { expression, shape }) => {
                let text = if shape.is_text() {
                    format!(r#"({expression} or "")"#)
                } else {
                    format!("({expression} if {expression} is string else {expression} | tojson)")
                };
                format!(r#"{text} | trim("*_`") | replace("*", "") | replace("`", "")"#)
            }
        }
    }
}

fn is_unmarked(shape: &Shape) -> bool {
    matches!(shape, Shape::Choice(all) if all.iter().all(|text| without_marks(text) == *text))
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
                format!("{} {operator} {}", self.number(&left), self.number(&right))
            }
            // What is no number counts as 0, which is not empty.
            ("number", _, "isEmpty" | "notEmpty") => (test.operation == "notEmpty").to_string(),
            (_, _, "isEmpty" | "notEmpty") => emptiness(&left, test.operation == "isEmpty"),
            (_, Some(operator), _) => equality(&left, operator, &right),
            (_, _, "regex") => self.pattern(&left, &right),
            (_, _, "contains" | "notContains" | "startsWith" | "endsWith") => {
                part(&left, &test.operation, &right)
            }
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

    fn number(&mut self, operand: &Operand) -> String {
        let Reference { expression, shape } = match operand {
            Operand::Literal(text) => {
                return format!("{:?}", leading_number(text)).trim_end_matches(".0").to_owned();
            }
            Operand::Value(value) => value,
        };
        let is_number = |text: &String| text.is_empty() || text.parse::<f64>().is_ok();
        match shape {
            Shape::Number if expression.trim_start_matches('(').starts_with("visits") => {
                expression.clone()
            }
            Shape::Number => format!("({expression} or 0)"),
            Shape::Choice(all) if all.iter().all(is_number) => {
                format!("({expression} or 0) | float")
            }
            _ => {
                self.remarks.comment(
                    "Text counts as the number that is its first word, or else as 0. With a `number` \
                     field in `output`, the condition could be plain.",
                );
                format!(
                    r#"({expression} | string | replace("/", " ") | split | first | trim(".,%") | float if {} else 0)"#,
                    matching(expression, LEADING_NUMBER)
                )
            }
        }
    }

    fn pattern(&mut self, text: &Operand, pattern: &Operand) -> String {
        if matches!(pattern, Operand::Literal(pattern) if regex::Regex::new(pattern).is_err()) {
            self.remarks.missing(
                "Rewrite its regular expression for Rust's `regex`, which has no look-around or \
                 back-references.",
            );
        }
        format!("{} | matches({})", text.bare(), pattern.expression())
    }
}

fn matching(expression: &str, pattern: &str) -> String {
    format!("{expression} | matches({})", quoted(pattern))
}

fn escaped(text: &str) -> String {
    regex::escape(text).replace(r"\-", "-")
}

fn emptiness(operand: &Operand, wants_empty: bool) -> String {
    match operand {
        // 0 and false are not empty.
        Operand::Value(value) if !value.shape.is_text() => {
            negated(matching(&value.expression, "^$"), !wants_empty)
        }
        _ => negated(operand.expression(), wants_empty),
    }
}

fn equality(left: &Operand, operator: &str, right: &Operand) -> String {
    let ((Operand::Value(Reference { expression, shape }), Operand::Literal(text))
    | (Operand::Literal(text), Operand::Value(Reference { expression, shape }))) = (left, right)
    else {
        return format!("{} {operator} {}", left.bare(), right.bare());
    };
    let text = without_marks(text);
    match shape {
        Shape::Choice(all) if is_unmarked(shape) && all.contains(&text) => {
            format!("{expression} {operator} {}", quoted(&text))
        }
        Shape::Text if is_word(&text) => {
            format!(r#"{expression} | trim("*_`") {operator} {}"#, quoted(&text))
        }
        // `matches` reads any value as a template prints it.
        Shape::Number | Shape::Data if is_word(&text) => {
            let pattern = format!("^[*_`]*{}[*_`]*$", escaped(&text));
            negated(matching(expression, &pattern), operator == "!=")
        }
        _ => format!("{} {operator} {}", left.bare(), right.bare()),
    }
}

/// Marks can stand only around it.
fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
}

fn part(whole: &Operand, operation: &str, part: &Operand) -> String {
    let is_negated = operation == "notContains";
    if let Operand::Literal(text) = part
        && is_word(&without_marks(text))
    {
        let word = escaped(&without_marks(text));
        let pattern = match operation {
            "startsWith" => format!("^[*_`]*{word}"),
            "endsWith" => format!("{word}[*_`]*$"),
            _ => word,
        };
        return negated(matching(&whole.expression(), &pattern), is_negated);
    }
    let (whole, part) = (whole.bare(), part.bare());
    match operation {
        "startsWith" => format!("{whole} is startingwith({part})"),
        "endsWith" => format!("{whole} is endingwith({part})"),
        _ => format!("{part} {} {whole}", if is_negated { "not in" } else { "in" }),
    }
}
