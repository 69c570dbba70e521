//! A profile's image formats.

use std::collections::BTreeMap;

use clgdb_api::names::{constant_name, constant_value};
use clgdb_model::pixel::PixelFormat;
use serde::{Deserialize, Serialize};

/// For each channel order, its channel types with spaces between them.
type Table = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Formats {
    read: Table,
    /// Those of images that kernels write, if they are fewer.
    #[serde(skip_serializing_if = "Option::is_none")]
    write: Option<Table>,
}

/// Whether the engine can read it. An order that ends in `x` has an unused channel.
fn is_known([order, channel_type]: [u32; 2]) -> bool {
    PixelFormat::new(order, channel_type).is_ok() && !constant_name(order).ends_with('x')
}

fn table_of(formats: &[[u32; 2]]) -> Table {
    let mut table = Table::new();
    for [order, channel_type] in formats.iter().copied().filter(|format| is_known(*format)) {
        let types = table.entry(constant_name(order)).or_default();
        *types += if types.is_empty() { "" } else { " " };
        *types += &constant_name(channel_type);
    }
    table
}

impl Formats {
    /// From a driver's pairs of an order and a channel type.
    pub fn new(read: &[[u32; 2]], write: &[[u32; 2]]) -> Formats {
        let (read, write) = (table_of(read), table_of(write));
        Formats { write: (write != read).then_some(write), read }
    }

    /// The error names a format that is none.
    pub fn list(&self, is_written: bool) -> Result<Vec<[u32; 2]>, String> {
        let table = self.write.as_ref().filter(|_| is_written).unwrap_or(&self.read);
        let pairs =
            table.iter().flat_map(|(order, types)| types.split_whitespace().map(move |it| (order, it)));
        let pair = |(order, channel_type): (&String, &str)| {
            let format = constant_value(order).zip(constant_value(channel_type)).map(Into::into);
            format
                .filter(|format| is_known(*format))
                .ok_or_else(|| format!("{order} with {channel_type} is no image format that clgdb knows"))
        };
        pairs.map(pair).collect()
    }
}
