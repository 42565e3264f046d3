//! Multiplies 16 x 16 matrices, and reports in hodu's protocol.
use std::time::Instant;

const SIDE: usize = 16;

fn multiply(a: &[f32]) -> Vec<f32> {
    let cell = |at: usize| (0..SIDE).map(|k| a[at / SIDE * SIDE + k] * a[k * SIDE + at % SIDE]).sum();
    (0..SIDE * SIDE).map(cell).collect()
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let mode = &arguments[1];
    assert_eq!(mode.contains("xla"), cfg!(feature = "xla"));
    assert_eq!(mode.contains("wgpu"), cfg!(feature = "wgpu"));
    assert_eq!(mode.contains("cuda") || mode.contains("tch"), cfg!(feature = "cuda"));
    let iterations: u32 = arguments[3].parse().unwrap();
    let a = vec![1.0; SIDE * SIDE];
    let began = Instant::now();
    for _ in 0..iterations {
        assert_eq!(multiply(&a)[0], SIDE as f32);
    }
    println!("mode={mode}\nwarmup={}\niterations={iterations}", arguments[2]);
    let milliseconds = 1e3 * began.elapsed().as_secs_f64() / f64::from(iterations);
    println!("{SIDE}x{SIDE}x{SIDE},time_ms={milliseconds:.6}ms");
}
