//! The value of `--virtual`.

use std::path::PathBuf;

use super::value::{Folders, Item, Shape, Value, parse_flag};

#[derive(Clone, Debug, PartialEq)]
pub enum Virtual {
    Off,
    /// One of the built-in devices.
    Named(String),
    File(PathBuf),
}

impl Virtual {
    pub fn default_device() -> Virtual {
        Virtual::Named("default".into())
    }
}

impl Value for Virtual {
    const SHAPE: Shape = Shape::OptionalValue;

    fn set(&mut self, text: &str, folders: Folders) -> Result<(), String> {
        *self = match parse_flag(text) {
            Ok(false) => Virtual::Off,
            Ok(true) => Virtual::default_device(),
            Err(_) if text.contains(['/', '.']) => Virtual::File(PathBuf::parse(text, folders)?),
            Err(_) => Virtual::Named(text.to_ascii_lowercase()),
        };
        Ok(())
    }

    fn show(&self) -> String {
        match self {
            Virtual::Off => "off".into(),
            Virtual::Named(name) => name.clone(),
            Virtual::File(file) => file.text(),
        }
    }
}
