// Reports a result and its inputs, which run on through the next two records. Each bit of `doubles` tells that a
// number is a double, and not a float.
CLGDB_COLD void clgdb_report_numbers(CLGDB_LOG_PARAMETERS, uint slot, uint doubles, long result, long8 inputs) {
    volatile global clgdb_record *record = CLGDB_RECORD(slot);
    if (clgdb_claim(record)) {
        clgdb_set_details(record, result, inputs.s0, inputs.s1);
        clgdb_set_details(record + 1, inputs.s2, inputs.s3, inputs.s4);
        clgdb_set_details(record + 2, inputs.s5, inputs.s6, inputs.s7);
        clgdb_publish(CLGDB_LOG, record, doubles);
    }
}
