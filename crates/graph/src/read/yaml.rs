//! A YAML tree in which every key and value knows its place in the file.

use std::fmt;
use std::ops::Range;

use indexmap::IndexMap;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::syntax;
use crate::{Diagnostic, Location};

/// A YAML file that was read, kept to point at its parts.
pub struct Document {
    pub(crate) file: Location,
    pub(crate) root: Node,
}

pub(crate) struct Node {
    pub data: Data,
    pub span: Range<usize>,
    /// The span of the key that holds this node, or `span` if none does.
    pub key_span: Range<usize>,
    /// Something in here was reported and removed, so what it now lacks is no news.
    pub damaged: bool,
}

pub(crate) enum Data {
    Scalar(Value),
    List(Vec<Node>),
    Map(IndexMap<String, Node>),
}

impl Document {
    pub(crate) fn parse(file: Location) -> Result<Self, Box<Diagnostic>> {
        syntax::parse(&file).map(|root| Self { file, root })
    }

    /// The whole of it.
    pub fn top(&self) -> Place<'_> {
        Place { file: &self.file, node: &self.root }
    }
}

/// A cursor into a document. A step to something absent stays where it is, so that a problem is
/// shown as close to its cause as the file allows.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    file: &'a Location,
    node: &'a Node,
}

impl<'a> Place<'a> {
    /// The value of a key of this map.
    #[must_use]
    pub fn key(self, key: &str) -> Self {
        let Data::Map(entries) = &self.node.data else { return self };
        entries.get(key).map_or(self, |node| Self { node, ..self })
    }

    /// An item of this list.
    #[must_use]
    pub fn item(self, index: usize) -> Self {
        let Data::List(items) = &self.node.data else { return self };
        items.get(index).map_or(self, |node| Self { node, ..self })
    }

    pub(crate) fn keys(self) -> impl Iterator<Item = &'a str> {
        let entries = if let Data::Map(entries) = &self.node.data { Some(entries) } else { None };
        entries.into_iter().flat_map(IndexMap::keys).map(String::as_str)
    }

    /// A scalar itself, or else its key: a whole block is too much to underline.
    pub fn location(self) -> Location {
        match self.node.data {
            Data::Scalar(_) => self.file.at(self.node.span.clone()),
            Data::List(_) | Data::Map(_) => self.key_location(),
        }
    }

    /// The key that holds it.
    pub fn key_location(self) -> Location {
        self.file.at(self.node.key_span.clone())
    }

    pub(crate) fn is_at(self, other: Place<'_>) -> bool {
        std::ptr::eq(self.node, other.node)
    }

    pub(crate) fn is_damaged(self) -> bool {
        self.node.damaged
    }
}

impl Node {
    pub(crate) fn to_json(&self) -> Value {
        match &self.data {
            Data::Scalar(value) => value.clone(),
            Data::List(items) => items.iter().map(Node::to_json).collect(),
            Data::Map(entries) => entries.iter().map(|(key, node)| (key, node.to_json())).collect(),
        }
    }
}

fn bytes(location: serde_saphyr::Location) -> Range<usize> {
    let size =
        |count: Option<u64>| count.and_then(|count| usize::try_from(count).ok()).unwrap_or(0);
    let start = size(location.span().byte_offset());
    start..start + size(location.span().byte_len())
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value, defined, .. } = Spanned::<Data>::deserialize(deserializer)?;
        Ok(Self { data: value, span: bytes(defined), key_span: bytes(defined), damaged: false })
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DataVisitor)
    }
}

struct DataVisitor;

macro_rules! visit_scalars {
    ($($method:ident($kind:ty)),*) => {$(
        fn $method<E>(self, value: $kind) -> Result<Data, E> {
            Ok(Data::Scalar(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for DataVisitor {
    type Value = Data;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a number, a list or a map")
    }

    visit_scalars!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_unit<E>(self) -> Result<Data, E> {
        Ok(Data::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Data, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Data::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Data, A::Error> {
        let mut entries = IndexMap::new();
        while let Some((key, node)) = map.next_entry::<Spanned<String>, Node>()? {
            entries.insert(key.value, Node { key_span: bytes(key.defined), ..node });
        }
        Ok(Data::Map(entries))
    }
}
