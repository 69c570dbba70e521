//! Runs a saved launch on the application's device, with objects of the library's own.

use clgdb_api::names::error_name;
use clgdb_api::{Args, Handle, Ptr, PtrMut};
use clgdb_capture::{Bytes, Manifest};
use clgdb_driver::{self as driver, Owned};
use clgdb_model::launch::{Argument, ImageLayout, ImageShape};
use clgdb_model::object::ObjectKind;
use clgdb_replay::{Machine, Scene};
use opencl_sys as cl;

use crate::native;
use crate::reload::build_on;

#[derive(Clone, Copy)]
pub struct OnDevice {
    pub context: Handle,
    pub device: Handle,
}

impl Machine for OnDevice {
    fn run(&self, scene: &Scene) -> Result<Vec<Bytes>, String> {
        if scene.holds_pointers() {
            return Err("its memory holds pointers, so it cannot be copied".into());
        }
        let program = build_on(self.context, &[self.device], &scene.program)?;
        self.launch(scene, &program)
            .map_err(|code| format!("the driver refused to run it again ({})", error_name(code)))
    }
}

/// An image over a buffer is made and read as that buffer.
fn image_in(manifest: &Manifest, stretch: usize) -> Option<&ImageLayout> {
    manifest.image_in(stretch).filter(|layout| layout.shape != ImageShape::LineBuffer)
}

impl OnDevice {
    fn launch(&self, scene: &Scene, program: &Owned) -> Result<Vec<Bytes>, i32> {
        let (manifest, queue) = (&scene.capture.manifest, driver::create_queue(self.context, self.device)?);
        let (kernel, mut objects) = (driver::create_kernel(program.handle(), &manifest.kernel)?, Vec::new());
        for (index, contents) in scene.capture.memory.iter().enumerate() {
            objects.push(match image_in(manifest, index) {
                Some(layout) => self.image(layout, Ok(&contents.before))?,
                None => driver::create_buffer_from(self.context, &contents.before)?,
            });
        }
        for (arg_index, argument) in manifest.arguments.iter().enumerate() {
            let set = |arg_size, arg_value| {
                driver::run(Args::clSetKernelArg { kernel: kernel.handle(), arg_index, arg_size, arg_value })
            };
            let (context, errcode, whole) = (self.context, PtrMut::NULL, |region: &usize| {
                objects[manifest.regions[*region].stretch].handle()
            });
            let (handle, made) = match argument {
                Argument::Value(bytes) => {
                    set(bytes.len(), bytes[..].into())?;
                    continue;
                }
                Argument::Local(size) => {
                    set(*size as usize, Ptr::NULL)?;
                    continue;
                }
                Argument::Null => (Handle::NULL, None),
                Argument::Image { region, layout } if layout.shape == ImageShape::LineBuffer => {
                    (Handle::NULL, Some(self.image(layout, Err(whole(region)))?))
                }
                Argument::Image { region, .. } => (whole(region), None),
                Argument::Pointer(at) => match &manifest.regions[at.region] {
                    view if view.offset + at.offset == 0 => (whole(&at.region), None),
                    view => {
                        let part = [view.offset + at.offset, view.size - at.offset].map(|it| it as usize);
                        let (buffer_create_type, buffer_create_info) =
                            (cl::CL_BUFFER_CREATE_TYPE_REGION as usize, Ptr::from(&part).cast());
                        let args = Args::clCreateSubBuffer {
                            buffer: whole(&at.region),
                            flags: 0,
                            buffer_create_type,
                            buffer_create_info,
                            errcode,
                        };
                        (Handle::NULL, Some(Owned::new(ObjectKind::Buffer, driver::create(args)?)))
                    }
                },
                Argument::Sampler(it) => {
                    let [normalized_coords, addressing_mode, filter_mode] =
                        [it.normalized_coordinates.into(), it.addressing_mode, it.filter_mode]
                            .map(|it| it as usize);
                    let args = Args::clCreateSampler {
                        context,
                        normalized_coords,
                        addressing_mode,
                        filter_mode,
                        errcode,
                    };
                    (Handle::NULL, Some(Owned::new(ObjectKind::Sampler, driver::create(args)?)))
                }
            };
            driver::set_argument(kernel.handle(), arg_index, &made.as_ref().map_or(handle, Owned::handle))?;
            objects.extend(made);
        }
        native::launch(queue.handle(), kernel.handle(), manifest.range, true, true)?;
        let read = |(index, object): (usize, &Owned)| {
            let mut bytes = scene.capture.memory[index].before.clone();
            let Some(layout) = image_in(manifest, index) else {
                return driver::read_buffer(queue.handle(), object.handle(), 0, &mut bytes).map(|()| bytes);
            };
            let ([row_pitch, slice_pitch], region) = (
                layout.host_pitches().map(|pitch| pitch as usize),
                layout.extent.map(|length| length as usize),
            );
            driver::run(Args::clEnqueueReadImage {
                queue: queue.handle(),
                image: object.handle(),
                blocking: 1,
                origin: (&[0; 3]).into(),
                region: (&region).into(),
                row_pitch,
                slice_pitch,
                ptr: (&mut *bytes).into(),
                num_events: 0,
                wait_list: Ptr::NULL,
                event: PtrMut::NULL,
            })?;
            Ok(bytes)
        };
        objects.iter().take(scene.capture.memory.len()).enumerate().map(read).collect()
    }

    /// From these bytes, or else over a buffer.
    fn image(&self, layout: &ImageLayout, contents: Result<&[u8], Handle>) -> Result<Owned, i32> {
        let [image_width, height, depth] = layout.extent.map(|length| length as usize);
        let [image_row_pitch, image_slice_pitch] =
            if contents.is_ok() { layout.host_pitches().map(|pitch| pitch as usize) } else { [0; 2] };
        let (image_type, image_array_size) = match layout.shape {
            ImageShape::Line => (cl::CL_MEM_OBJECT_IMAGE1D, 0),
            ImageShape::LineBuffer => (cl::CL_MEM_OBJECT_IMAGE1D_BUFFER, 0),
            ImageShape::LineArray => (cl::CL_MEM_OBJECT_IMAGE1D_ARRAY, height),
            ImageShape::Plane => (cl::CL_MEM_OBJECT_IMAGE2D, 0),
            ImageShape::PlaneArray => (cl::CL_MEM_OBJECT_IMAGE2D_ARRAY, depth),
            ImageShape::Volume => (cl::CL_MEM_OBJECT_IMAGE3D, 0),
        };
        let format = cl::cl_image_format {
            image_channel_order: layout.channel_order,
            image_channel_data_type: layout.channel_type,
        };
        let description = cl::cl_image_desc {
            image_type,
            image_width,
            image_height: height,
            image_depth: depth,
            image_array_size,
            image_row_pitch,
            image_slice_pitch,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: contents.err().map_or(0, |buffer| buffer.0) as _,
        };
        let flags = contents.map_or(0, |_| cl::CL_MEM_READ_WRITE | cl::CL_MEM_COPY_HOST_PTR) as usize;
        // SAFETY: with these flags the driver only reads the bytes, and only during the call.
        let host_ptr = unsafe { PtrMut::at(contents.map_or(0, |bytes| bytes.as_ptr() as usize)) };
        let (image_format, image_desc) = ((&format).into(), (&description).into());
        let args = Args::clCreateImage {
            context: self.context,
            flags,
            image_format,
            image_desc,
            host_ptr,
            errcode: PtrMut::NULL,
        };
        driver::create(args).map(|image| Owned::new(ObjectKind::Image, image))
    }
}
