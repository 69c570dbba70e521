//! Seeded fuzzing of the parsers of numbers and names that users type.

use clgdb_fuzz::text_mutations;
use clgdb_model::number::Number;
use clgdb_model::object::ObjectId;
use clgdb_model::stepping::parse_id;

#[test]
fn a_mutated_number_or_name_is_refused_or_reads_back() {
    for text in
        ["-0x1Fu", "1.5e-3f", "-inf", "buffer#12", "5,2,0"].iter().flat_map(|it| text_mutations(it, 500))
    {
        if let Ok(number) = text.parse::<Number>() {
            let again = number.to_string().parse::<Number>().unwrap();
            assert!(again.to_f64() == number.to_f64() || number.to_f64().is_nan(), "{text}");
        }
        if let Ok(id) = text.parse::<ObjectId>() {
            assert_eq!(id.to_string().parse().ok(), Some(id));
        }
        if let Ok(id) = parse_id(&text) {
            assert_eq!(parse_id(&format!("{},{},{}", id[0], id[1], id[2])), Ok(id));
        }
    }
}
