//! The simulated chips start cold: leave out one step of a driver, and the simulator names it.

use barelink_testkit::Run;

use crate::{Project, assert_fails_with};

/// The file, the text to replace, what replaces it, and the note that must follow.
type Omission = (&'static str, &'static str, &'static str, &'static str);

fn assert_each_is_named(chip: &str, omissions: &[Omission]) {
    let project = Project::new(chip, "c");
    // The program then ends by itself.
    project.edit("src/main.c", "for (;;)", "while (timer_ms() < 50)");
    project.edit("src/main.c", "    }\n}", "    }\n    return 1;\n}");
    for &(file, old, new, note) in omissions {
        let original = project.edit(file, old, new);
        let outcome = project.simulate("--until ping", "ping");
        assert_fails_with(&outcome, &["P009", note]);
        assert!(!outcome.stderr.contains("timed out"), "{outcome}");
        let concerns_pins = file == "src/gpio.c" || old.contains("FUNCTION");
        assert_eq!(outcome.stderr.contains("no pin carries"), concerns_pins, "{outcome}");
        assert_eq!(outcome.stdout.is_empty(), outcome.stderr.contains("stays silent"), "{outcome}");
        project.write(file, original);
    }
}

#[test]
fn f133() {
    assert_each_is_named(
        "f133",
        &[
            ("src/uart.c", "UART_BGR |= UART0_GATE;", "", "clock gate is closed: set bit 0 of UART_BGR_REG"),
            ("src/uart.c", "UART_BGR |= UART0_OUT_OF_RESET;", "", "held in reset: set bit 16 of UART_BGR_REG"),
            (
                "src/uart.c",
                "gpio_function(UART_TX, UART_PIN_FUNCTION",
                "gpio_function(UART_TX, 5",
                "for PE2, write function 6 to bits 11:8",
            ),
            (
                "src/uart.c",
                "gpio_function(UART_RX, UART_PIN_FUNCTION",
                "gpio_function(UART_RX, 0",
                "no pin carries its RX",
            ),
            (
                "src/uart.c",
                "divisor & 0xff",
                "156",
                "gives 9615 baud: at the UART's clock of 24 MHz, 115200 baud needs 13",
            ),
            ("src/uart.c", "APB1_CLK = 0", "APB1_CLK = 1", "clock of 12 MHz"),
            ("src/uart.c", "LCR = LCR_8N1;", "", "bit 7 of LCR is still set"),
        ],
    );
}

#[test]
fn stm32f411() {
    assert_each_is_named(
        "stm32f411re",
        &[
            ("src/uart.c", "RCC_APB1ENR |= RCC_USART2;", "", "set bit 17 of RCC_APB1ENR"),
            ("src/uart.c", "RCC_APB1RSTR &= ~RCC_USART2;", "", "clear bit 17 of RCC_APB1RSTR"),
            (
                "src/gpio.c",
                "RCC_AHB1ENR |= 1u << pin / 16;",
                "",
                "GPIOA's clock gate is closed: set bit 0 of RCC_AHB1ENR",
            ),
            ("src/board.h", "FUNCTION 7", "FUNCTION 8", "function 7 to that in GPIOA_AFRL"),
            ("src/uart.c", " | CR1_TRANSMITTER", "", "set bit 3 (TE)"),
            ("src/board.h", "16000000u", "84000000u", "is 729, which gives 21948 baud"),
        ],
    );
}

#[test]
fn lpc2148() {
    assert_each_is_named(
        "lpc2148",
        &[
            ("src/uart.c", "PCONP |= PCONP_UART0", "PCONP &= ~PCONP_UART0", "set bit 3 of PCONP"),
            ("src/board.h", "FUNCTION 1", "FUNCTION 0", "for P0.0, write function 1 to bits 1:0 of PINSEL0"),
            ("src/startup.c", "VPBDIV = 1;", "", "clock of 3 MHz"),
            ("src/uart.c", "FDR = 12 << 4 | ADD;", "", "gives 125000 baud"),
        ],
    );
}

#[test]
fn the_stm32_follows_its_pll_and_raises_uart_interrupts() {
    let project = Project::new("stm32f411re", "c");
    project.replace_main("stm32_interrupt.c");
    let outcome = project.simulate("--until never", "ping");
    assert_fails_with(&outcome, &["sleeps until a UART interrupts"]);
    assert_eq!(outcome.stdout, "PING");
}

#[test]
fn a_run_that_reaches_nothing_times_out_and_says_where() {
    let project = Project::new("f133", "c");
    project.edit("src/main.c", "gpio_output(LED);", "while (!*(volatile int *)0x02001000) {}");
    project.barelink("build").run();
    let outcome =
        project.barelink("run --sim build/debug/blink.elf --chip f133 --until Goodbye --timeout 1.5 --json").outcome();
    assert_fails_with(&outcome, &["timed out after 1.5 s", "`Goodbye` did not appear", "in `main`"]);
    let report: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!((&report["ending"], &report["output"]), (&"timeout".into(), &"Hello from blink on the F133\r\n".into()));
    assert!(report["warnings"][0]["message"].as_str().unwrap().contains("waits on the register at 0x02001000"));
}
