//! Reads a descriptor set on stdin, and writes its stubs to the directory that the argument names.

use std::error::Error;
use std::io::Read;

use prost::Message;
use prost_types::FileDescriptorSet;

fn main() -> Result<(), Box<dyn Error>> {
    let directory = std::env::args().nth(1).ok_or("give an output directory")?;
    let mut descriptors = Vec::new();
    std::io::stdin().read_to_end(&mut descriptors)?;
    tonic_prost_build::configure()
        .build_server(false)
        .build_transport(false)
        .emit_rerun_if_changed(false)
        .bytes(".")
        // The exchange's context can hold the caller's claims.
        .skip_debug([".mcpverdict.v1.Exchange"])
        .out_dir(directory)
        .compile_fds(FileDescriptorSet::decode(descriptors.as_slice())?)?;
    Ok(())
}
