//! Serializes a value with each of its strings passed through a function first.
//!
//! Going by way of a `serde_json::Value` would do the same, at the price of copying everything.

use std::cell::RefCell;

use serde::ser::{self, Serialize, Serializer};

/// Gives what to write in place of a string, if anything. The keys of maps are left as they are.
pub(super) type Sieve<'a> = RefCell<dyn FnMut(&str) -> Option<String> + 'a>;

/// A value, or a serializer at any stage, together with the sieve.
pub(super) struct Sifted<'a, T>(pub T, pub &'a Sieve<'a>);

impl<T: Serialize> Serialize for Sifted<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(Sifted(serializer, self.1))
    }
}

/// Methods that write a value with nothing inside it.
macro_rules! plain {
    ($($method:ident($($name:ident: $type:ty),*);)*) => {$(
        fn $method(self, $($name: $type),*) -> Result<S::Ok, S::Error> {
            self.0.$method($($name),*)
        }
    )*};
}

/// Methods that write a value around one other.
macro_rules! around {
    ($($method:ident($($name:ident: $type:ty),*);)*) => {$(
        fn $method<T: Serialize + ?Sized>(self, $($name: $type,)* value: &T) -> Result<S::Ok, S::Error> {
            self.0.$method($($name,)* &Sifted(value, self.1))
        }
    )*};
}

/// Methods that begin a value with many inside it.
macro_rules! open {
    ($($method:ident($($name:ident: $type:ty),*) -> $stage:ident;)*) => {$(
        type $stage = Sifted<'a, S::$stage>;

        fn $method(self, $($name: $type),*) -> Result<Self::$stage, S::Error> {
            Ok(Sifted(self.0.$method($($name),*)?, self.1))
        }
    )*};
}

type Name = &'static str;

impl<'a, S: Serializer> Serializer for Sifted<'a, S> {
    type Ok = S::Ok;
    type Error = S::Error;

    fn serialize_str(self, text: &str) -> Result<S::Ok, S::Error> {
        let substitute = self.1.borrow_mut()(text);
        self.0.serialize_str(substitute.as_deref().unwrap_or(text))
    }

    fn serialize_char(self, letter: char) -> Result<S::Ok, S::Error> {
        self.serialize_str(letter.encode_utf8(&mut [0; 4]))
    }

    plain! {
        serialize_bool(value: bool);
        serialize_i8(value: i8);
        serialize_i16(value: i16);
        serialize_i32(value: i32);
        serialize_i64(value: i64);
        serialize_u8(value: u8);
        serialize_u16(value: u16);
        serialize_u32(value: u32);
        serialize_u64(value: u64);
        serialize_f32(value: f32);
        serialize_f64(value: f64);
        serialize_bytes(value: &[u8]);
        serialize_none();
        serialize_unit();
        serialize_unit_struct(name: Name);
        serialize_unit_variant(name: Name, index: u32, variant: Name);
    }

    around! {
        serialize_some();
        serialize_newtype_struct(name: Name);
        serialize_newtype_variant(name: Name, index: u32, variant: Name);
    }

    open! {
        serialize_seq(length: Option<usize>) -> SerializeSeq;
        serialize_tuple(length: usize) -> SerializeTuple;
        serialize_tuple_struct(name: Name, length: usize) -> SerializeTupleStruct;
        serialize_tuple_variant(name: Name, index: u32, variant: Name, length: usize) -> SerializeTupleVariant;
        serialize_map(length: Option<usize>) -> SerializeMap;
        serialize_struct(name: Name, length: usize) -> SerializeStruct;
        serialize_struct_variant(name: Name, index: u32, variant: Name, length: usize) -> SerializeStructVariant;
    }
}

/// The stages in which a value's parts are written.
macro_rules! stages {
    ($($stage:ident::$method:ident($($key:ident)?) { $($more:item)* })*) => {$(
        impl<S: ser::$stage> ser::$stage for Sifted<'_, S> {
            type Ok = S::Ok;
            type Error = S::Error;

            fn $method<T: Serialize + ?Sized>(&mut self, $($key: Name,)? value: &T) -> Result<(), S::Error> {
                self.0.$method($($key,)? &Sifted(value, self.1))
            }

            fn end(self) -> Result<S::Ok, S::Error> {
                self.0.end()
            }

            $($more)*
        }
    )*};
}

stages! {
    SerializeSeq::serialize_element() {}
    SerializeTuple::serialize_element() {}
    SerializeTupleStruct::serialize_field() {}
    SerializeTupleVariant::serialize_field() {}
    SerializeStruct::serialize_field(key) {}
    SerializeStructVariant::serialize_field(key) {}
    SerializeMap::serialize_value() {
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), S::Error> {
            self.0.serialize_key(key)
        }
    }
}
