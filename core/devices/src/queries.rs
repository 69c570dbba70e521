//! The one table of the queries that a profile can answer.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Text,
    /// 32 bits.
    Small,
    /// 64 bits.
    Large,
    /// A list of `size_t`.
    Sizes,
    /// Names with spaces between them in a profile, and a list of `cl_name_version` in an answer.
    Names,
}

pub struct Query {
    pub name: &'static str,
    pub code: u32,
    pub form: Form,
    /// The first version of OpenCL that has it, as in `Device::version`.
    pub since: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a text, a number that is not negative, or a list of such numbers")]
pub enum Answer {
    Number(u64),
    Text(String),
    List(Vec<u64>),
}

macro_rules! queries {
    ($($since:literal $form:ident: $($name:ident)*;)*) => {
        &[$($(Query { name: stringify!($name), code: opencl_sys::$name as u32, form: Form::$form, since: $since },)*)*]
    };
}

pub const QUERIES: &[Query] = queries! {
    100 Text: CL_PLATFORM_NAME CL_PLATFORM_VENDOR CL_PLATFORM_VERSION CL_DRIVER_VERSION CL_DEVICE_NAME
        CL_DEVICE_VENDOR CL_DEVICE_VERSION CL_DEVICE_OPENCL_C_VERSION CL_DEVICE_PROFILE CL_DEVICE_EXTENSIONS
        CL_DEVICE_BOARD_NAME_AMD;
    100 Small: CL_DEVICE_VENDOR_ID CL_DEVICE_MAX_COMPUTE_UNITS CL_DEVICE_MAX_CLOCK_FREQUENCY
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR
        CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT CL_DEVICE_NATIVE_VECTOR_WIDTH_INT CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG
        CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT
        CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE CL_DEVICE_HOST_UNIFIED_MEMORY CL_DEVICE_ERROR_CORRECTION_SUPPORT
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE CL_DEVICE_MEM_BASE_ADDR_ALIGN CL_DEVICE_GLOBAL_MEM_CACHE_TYPE
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE CL_DEVICE_IMAGE_SUPPORT CL_DEVICE_MAX_SAMPLERS
        CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT CL_DEVICE_IMAGE_PITCH_ALIGNMENT CL_DEVICE_MAX_READ_IMAGE_ARGS
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS CL_DEVICE_LOCAL_MEM_TYPE CL_DEVICE_MAX_CONSTANT_ARGS
        CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV
        CL_DEVICE_REGISTERS_PER_BLOCK_NV CL_DEVICE_WARP_SIZE_NV CL_DEVICE_GPU_OVERLAP_NV
        CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV CL_DEVICE_INTEGRATED_MEMORY_NV CL_DEVICE_PCI_BUS_ID_NV
        CL_DEVICE_PCI_SLOT_ID_NV CL_DEVICE_WAVEFRONT_WIDTH_AMD CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD
        CL_DEVICE_SIMD_WIDTH_AMD CL_DEVICE_SIMD_INSTRUCTION_WIDTH_AMD CL_DEVICE_LOCAL_MEM_BANKS_AMD
        CL_DEVICE_GFXIP_MAJOR_AMD CL_DEVICE_GFXIP_MINOR_AMD;
    100 Large: CL_DEVICE_TYPE CL_DEVICE_MAX_WORK_GROUP_SIZE CL_DEVICE_HALF_FP_CONFIG CL_DEVICE_SINGLE_FP_CONFIG
        CL_DEVICE_DOUBLE_FP_CONFIG CL_DEVICE_GLOBAL_MEM_SIZE CL_DEVICE_MAX_MEM_ALLOC_SIZE
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE CL_DEVICE_IMAGE_MAX_BUFFER_SIZE CL_DEVICE_IMAGE_MAX_ARRAY_SIZE
        CL_DEVICE_IMAGE2D_MAX_WIDTH CL_DEVICE_IMAGE2D_MAX_HEIGHT CL_DEVICE_IMAGE3D_MAX_WIDTH
        CL_DEVICE_IMAGE3D_MAX_HEIGHT CL_DEVICE_IMAGE3D_MAX_DEPTH CL_DEVICE_LOCAL_MEM_SIZE
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE CL_DEVICE_MAX_PARAMETER_SIZE CL_DEVICE_QUEUE_ON_HOST_PROPERTIES
        CL_DEVICE_PRINTF_BUFFER_SIZE CL_DEVICE_EXECUTION_CAPABILITIES;
    100 Sizes: CL_DEVICE_MAX_WORK_ITEM_SIZES CL_DEVICE_SUB_GROUP_SIZES_INTEL;
    200 Small: CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS;
    200 Large: CL_DEVICE_SVM_CAPABILITIES CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE;
    210 Small: CL_DEVICE_MAX_NUM_SUB_GROUPS;
    300 Small: CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT;
    300 Large: CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES;
    300 Names: CL_DEVICE_OPENCL_C_FEATURES;
};

/// The room for a name in a `cl_name_version`, after the version.
const NAME_BYTES: usize = 64;

/// A list of `cl_name_version`. The versions are as in `Device::version`.
pub fn name_versions<'a>(names: impl IntoIterator<Item = (&'a str, u32)>) -> Vec<u8> {
    let entry = |(name, version): (&'a str, u32)| {
        let name = name.bytes().take(NAME_BYTES - 1).chain(std::iter::repeat(0)).take(NAME_BYTES);
        packed_version(version).to_ne_bytes().into_iter().chain(name)
    };
    names.into_iter().flat_map(entry).collect()
}

/// A `cl_version`.
pub fn packed_version(version: u32) -> u32 {
    (version / 100) << 22 | (version / 10 % 10) << 12
}

impl Query {
    pub fn named(name: &str) -> Option<&'static Query> {
        QUERIES.iter().find(|query| query.name == name)
    }

    pub fn with_code(code: u32) -> Option<&'static Query> {
        QUERIES.iter().find(|query| query.code == code)
    }

    pub fn is_for_platform(&self) -> bool {
        self.name.starts_with("CL_PLATFORM_")
    }

    /// What a driver gives for it, unless the answer has another form.
    pub fn encode(&self, answer: &Answer) -> Option<Vec<u8>> {
        Some(match (self.form, answer) {
            (Form::Text, Answer::Text(text)) if !text.contains('\0') => text.bytes().chain([0]).collect(),
            (Form::Names, Answer::Text(text)) => {
                name_versions(text.split_whitespace().map(|name| (name, 300)))
            }
            (Form::Small, Answer::Number(number)) => u32::try_from(*number).ok()?.to_ne_bytes().into(),
            (Form::Large, Answer::Number(number)) => number.to_ne_bytes().into(),
            (Form::Sizes, Answer::List(sizes)) => sizes.iter().flat_map(|size| size.to_ne_bytes()).collect(),
            _ => return None,
        })
    }

    /// The reverse of [`encode`](Query::encode).
    pub fn decode(&self, bytes: &[u8]) -> Option<Answer> {
        let text = |bytes: &[u8]| {
            String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).into_owned()
        };
        Some(match self.form {
            Form::Text => Answer::Text(text(bytes)),
            Form::Names => {
                let names: Vec<_> =
                    bytes.chunks_exact(4 + NAME_BYTES).map(|entry| text(&entry[4..])).collect();
                Answer::Text(names.join(" "))
            }
            Form::Small => Answer::Number(u32::from_ne_bytes(bytes.try_into().ok()?).into()),
            // TOML's integers have a sign.
            Form::Large => Answer::Number(u64::from_ne_bytes(bytes.try_into().ok()?).min(i64::MAX as u64)),
            Form::Sizes => {
                Answer::List(bytes.as_chunks().0.iter().map(|size| u64::from_ne_bytes(*size)).collect())
            }
        })
    }
}

impl Form {
    pub fn description(self) -> &'static str {
        match self {
            Form::Text | Form::Names => "a text",
            Form::Small => "a number of 32 bits",
            Form::Large => "a number",
            Form::Sizes => "a list of numbers",
        }
    }
}
