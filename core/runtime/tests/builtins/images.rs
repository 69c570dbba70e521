//! Images of every shape, read through every kind of sampler, and written.

use clgdb_model::finding::Kind;
use clgdb_model::launch::{Argument, ImageLayout, ImageShape, Sampler};

use crate::harness::Test;

/// `cl_channel_order`, `cl_channel_type`, and the size of a pixel.
type Format = (u32, u32, u64);

const R_FLOAT: Format = (0x10B0, 0x10DE, 4);
const DEPTH_FLOAT: Format = (0x10BD, 0x10DE, 4);
const BGRA_UNORM8: Format = (0x10B6, 0x10D2, 4);
const RGBA_INT32: Format = (0x10B5, 0x10D9, 16);
const RG_HALF: Format = (0x10B2, 0x10DD, 4);
const R_UINT8: Format = (0x10B0, 0x10DA, 1);

fn layout(
    shape: ImageShape,
    (channel_order, channel_type, pixel_size): Format,
    extent: [u64; 3],
) -> ImageLayout {
    let pitch = [pixel_size * extent[0], pixel_size * extent[0] * extent[1]];
    ImageLayout { shape, channel_order, channel_type, pixel_size, extent, pitch }
}

/// Samplers in short: the coordinates, the addressing mode and the filter.
const SAMPLER: &str = "#define PIXELS CLK_NORMALIZED_COORDS_FALSE
    #define UNIT CLK_NORMALIZED_COORDS_TRUE
    #define S(coordinates, mode, filter) coordinates | CLK_ADDRESS_##mode | CLK_FILTER_##filter\n";

const READS: &[(&str, f32)] = &[
    ("read_imagef(plane, (int2)(1, 1)).x", 5.0),
    ("read_imagef(plane, S(PIXELS, NONE, NEAREST), (float2)(3.9f, 0.1f)).x", 3.0),
    ("read_imagef(plane, S(PIXELS, CLAMP_TO_EDGE, NEAREST), (int2)(9, -1)).x", 3.0),
    ("read_imagef(plane, S(PIXELS, CLAMP_TO_EDGE, NEAREST), (float2)(INFINITY, NAN)).x", 3.0),
    ("read_imagef(plane, S(PIXELS, CLAMP, NEAREST), (int2)(4, 1)).x", 0.0),
    ("read_imagef(plane, S(PIXELS, CLAMP, NEAREST), (int2)(4, 1)).w", 1.0),
    ("read_imagef(plane, S(PIXELS, CLAMP, LINEAR), (float2)(4, 1.5f)).x", 3.5),
    ("read_imagef(plane, S(PIXELS, NONE, LINEAR), (float2)(1.75f, 1)).x", 3.25),
    ("read_imagef(plane, S(PIXELS, NONE, LINEAR), (float2)(3.75f, 0.25f)).x", 3.0),
    ("read_imagef(plane, S(UNIT, REPEAT, NEAREST), (float2)(-0.1f, 1.75f)).x", 7.0),
    ("read_imagef(plane, S(UNIT, REPEAT, NEAREST), (float2)(-1e-20f, 0)).x", 0.0),
    ("read_imagef(plane, S(UNIT, REPEAT, LINEAR), (float2)(0, 0.25f)).x", 1.5),
    ("read_imagef(plane, S(UNIT, MIRRORED_REPEAT, NEAREST), (float2)(1.3f, 1)).x", 6.0),
    ("read_imagef(plane, given, (float2)(-0.25f, 0.25f)).x", 0.5),
    ("read_imagef(line, S(UNIT, CLAMP_TO_EDGE, LINEAR), 0.5f).x", 3.5),
    ("read_imagef(buffer, 6).x", 6.0),
    ("read_imagef(lines, S(UNIT, REPEAT, LINEAR), (float2)(0.5f, 0.6f)).x", 5.5),
    ("read_imagef(lines, S(PIXELS, CLAMP, NEAREST), (int2)(0, 7)).x", 4.0),
    ("read_imagef(planes, S(PIXELS, CLAMP, LINEAR), (float4)(1, 1, 0.5f, NAN)).x", 1.5),
    ("read_imagef(volume, S(PIXELS, CLAMP, LINEAR), (float4)(1, 1, 1, NAN)).x", 3.5),
    ("read_imagef(volume, (int4)(1, 0, 1, 99)).x", 5.0),
    ("read_imagef(depth, S(PIXELS, CLAMP, LINEAR), (float2)(1, 1))", 2.5),
    ("read_imageh(plane, (int2)(2, 0)).x", 2.0),
    ("get_image_width(plane) * 10 + get_image_height(plane)", 42.0),
    ("get_image_array_size(lines) * 10 + get_image_array_size(planes)", 22.0),
    ("get_image_dim(volume).z * 10 + get_image_dim(plane).x + get_image_depth(volume) * 100", 224.0),
    ("get_image_channel_order(depth) == CLK_DEPTH && get_image_channel_data_type(line) == CLK_FLOAT", 1.0),
];

#[test]
fn samplers_address_and_filter_as_specified() {
    let mut source = format!(
        "{SAMPLER} kernel void test(global float *out, image1d_t line, image1d_buffer_t buffer, image1d_array_t lines,
            image2d_t plane, image2d_array_t planes, image3d_t volume, image2d_depth_t depth, sampler_t given) {{\n"
    );
    source.extend(READS.iter().map(|(read, _)| format!("*out++ = {read};\n")));
    let mut test = Test::new(&(source + "}")).options("-cl-std=CL2.0").buffer(&[-1_f32; READS.len()]);
    for layout in [
        layout(ImageShape::Line, R_FLOAT, [8, 1, 1]),
        layout(ImageShape::LineBuffer, R_FLOAT, [8, 1, 1]),
        layout(ImageShape::LineArray, R_FLOAT, [4, 2, 1]),
        layout(ImageShape::Plane, R_FLOAT, [4, 2, 1]),
        layout(ImageShape::PlaneArray, R_FLOAT, [2, 2, 2]),
        layout(ImageShape::Volume, R_FLOAT, [2, 2, 2]),
        layout(ImageShape::Plane, DEPTH_FLOAT, [4, 2, 1]),
    ] {
        test = test.image(layout, &[0_f32, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    }
    let mirrored_linear =
        Sampler { normalized_coordinates: true, addressing_mode: 0x1134, filter_mode: 0x1141 };
    let outcome = test.argument(Argument::Sampler(mirrored_linear)).run();
    for ((read, expected), result) in READS.iter().zip(outcome.contents::<f32>(0)) {
        assert_eq!(result, expected, "{read}");
    }
}

#[test]
fn writes_convert_and_leave_other_bytes_alone() {
    let source =
        "kernel void test(write_only image2d_t bytes, read_write image1d_t ints, write_only image3d_t halves,
                                   write_only image1d_array_t small) {
        write_imagef(bytes, (int2)(0, 1), (float4)(1, 0.5f, -3, 0.2f));
        write_imagei(ints, 1, read_imagei(ints, 0).wzyx);
        float4 color;
        color.xy = (float2)(1, -2);
        write_imagef(halves, (int4)(0, 0, 1, 0), color);
        write_imageui(small, (int2)(1, 1), (uint4)300);
    }";
    let padded = ImageLayout { pitch: [8, 16], ..layout(ImageShape::Plane, BGRA_UNORM8, [1, 2, 1]) };
    let outcome = Test::new(source)
        .options("-cl-std=CL2.0")
        .image(padded, &[9_u8; 16])
        .image(layout(ImageShape::Line, RGBA_INT32, [2, 1, 1]), &[i32::MIN, -1, 2, i32::MAX, 0, 0, 0, 0])
        .image(layout(ImageShape::Volume, RG_HALF, [1, 1, 2]), &[9_u16; 4])
        .image(layout(ImageShape::LineArray, R_UINT8, [3, 2, 1]), &[9_u8; 6])
        .run();
    assert_eq!(outcome.contents::<u8>(0)[6..14], [9, 9, 0, 128, 255, 51, 9, 9]);
    assert_eq!(outcome.contents::<i32>(1)[4..], [i32::MAX, 2, -1, i32::MIN]);
    assert_eq!(outcome.contents::<u16>(2), [9, 9, 0x3C00, 0xC000]);
    assert_eq!(outcome.contents::<u8>(3), [9, 9, 9, 9, 255, 9]);
}

#[test]
fn the_checks_see_pixels() {
    let source = "kernel void test(read_only image2d_t in, write_only image2d_t out, global float *p) {
        p += 2 * get_global_id(0);
        p[0] = read_imagef(in, (int2)(2, 0)).x;
        p[1] = read_imagef(in, CLK_ADDRESS_NONE | CLK_FILTER_NEAREST, (float2)(0, -1)).x;
        write_imagef(out, (int2)(2, 0), (float4)1);
        write_imagef(out, (int2)(1, 1), (float4)get_global_id(0));
    }";
    let plane = layout(ImageShape::Plane, R_FLOAT, [2, 2, 1]);
    let test = Test::new(source).items(2, 2).image(plane, &[7_f32; 4]).image(plane, &[7_f32; 4]);
    let outcome = test.buffer(&[0_f32; 4]).observe();
    let expected =
        [(Kind::OutOfBounds, 3), (Kind::OutOfBounds, 4), (Kind::OutOfBounds, 5), (Kind::DataRace, 6)];
    assert_eq!(outcome.faults(), expected);
    assert!(outcome.findings[3].message.contains("writes pixel (1,1) of out"), "{:?}", outcome.findings[3]);
    assert_eq!(outcome.contents::<f32>(1)[..3], [7.0; 3]);
}

#[test]
fn a_call_must_fit_its_format_and_its_sampler() {
    let calls = [
        ("read_imagef(reals, S(UNIT, REPEAT, LINEAR), (float2)0)", false),
        ("read_imageui(bytes, S(UNIT, MIRRORED_REPEAT, NEAREST), (float2)0)", false),
        ("read_imageui(bytes, S(PIXELS, CLAMP, NEAREST), (int2)0)", false),
        ("read_imageh(reals, given, (float2)0)", false),
        ("write_imagei(ints, 0, (int4)1)", false),
        ("read_imageui(reals, (int2)0)", true),
        ("read_imagei(bytes, (int2)0)", true),
        ("read_imagef(bytes, S(PIXELS, CLAMP, NEAREST), (int2)0)", true),
        ("write_imageui(ints, 0, (uint4)1)", true),
        ("read_imageui(bytes, S(PIXELS, CLAMP, LINEAR), (float2)0)", true),
        ("read_imagef(reals, given, (int2)0)", true),
        ("read_imagef(reals, S(UNIT, CLAMP, NEAREST), (int2)0)", true),
        ("read_imagef(reals, S(PIXELS, REPEAT, NEAREST), (float2)0)", true),
    ];
    let head = format!(
        "{SAMPLER} kernel void test(image2d_t reals, image2d_t bytes, write_only image1d_t ints, sampler_t given) {{\n"
    );
    let body: String = calls.iter().map(|(call, _)| format!("{call};\n")).collect();
    let linear = Sampler { normalized_coordinates: false, addressing_mode: 0x1131, filter_mode: 0x1141 };
    let outcome = Test::new(&format!("{head}{body}}}"))
        .image(layout(ImageShape::Plane, BGRA_UNORM8, [1, 1, 1]), &[0_u8; 4])
        .image(layout(ImageShape::Plane, R_UINT8, [1, 1, 1]), &[0_u8])
        .image(layout(ImageShape::Line, RGBA_INT32, [1, 1, 1]), &[0; 4])
        .argument(Argument::Sampler(linear))
        .observe();
    let faulty = calls.iter().zip(head.lines().count() as u32 + 1..).filter(|((_, is_faulty), _)| *is_faulty);
    assert_eq!(outcome.faults(), Vec::from_iter(faulty.map(|(_, line)| (Kind::ImageUse, line))));
}
