//! The syntax tree of a linker script.

use crate::Span;

pub type Name<'a> = &'a [u8];

/// A name, with the place where the script uses it.
#[derive(Clone, Copy, Debug)]
pub struct Word<'a> {
    pub text: Name<'a>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Command<'a> {
    Assign(Assignment<'a>),
    Assert(Assertion<'a>),
    Section(Box<OutputSection<'a>>),
    Overlay(Box<Overlay<'a>>),
    /// Moves the script's statements so far next to a section of a later script.
    Insert {
        after: bool,
        anchor: Word<'a>,
    },
    Region(Region<'a>),
    RegionAlias {
        alias: Word<'a>,
        region: Word<'a>,
    },
    Segment(Segment<'a>),
    Entry(Word<'a>),
    Extern(Vec<Word<'a>>),
    Input(Vec<Word<'a>>),
    Group(Vec<Word<'a>>),
    Startup(Word<'a>),
    SearchDir(Word<'a>),
    Output(Word<'a>),
    Map(Word<'a>),
    /// One name, or the default, big-endian and little-endian ones.
    OutputFormat(Vec<Word<'a>>),
    OutputArch(Word<'a>),
    /// The format of the input files that follow.
    Target(Word<'a>),
    NoCrossRefs(NoCrossRefs<'a>),
    CommonAllocation(bool),
    ForceGroupAllocation,
    SaneExpressions,
}

#[derive(Clone, Debug)]
pub struct NoCrossRefs<'a> {
    pub sections: Vec<Word<'a>>,
    /// `NOCROSSREFS_TO`: only references to the first section are forbidden.
    pub only_to_first: bool,
}

/// `a += b` is stored as `a = a + b`.
#[derive(Clone, Debug)]
pub struct Assignment<'a> {
    /// A symbol, or `.`.
    pub target: Name<'a>,
    pub value: Expr<'a>,
    pub provide: bool,
    pub hidden: bool,
    pub span: Span,
}

impl Assignment<'_> {
    pub fn moves_dot(&self) -> bool {
        self.target == b"."
    }
}

#[derive(Clone, Debug)]
pub struct Assertion<'a> {
    pub condition: Expr<'a>,
    pub message: Name<'a>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Region<'a> {
    pub name: Word<'a>,
    /// As written, such as `rx` or `w!rx`.
    pub attributes: Name<'a>,
    pub origin: Expr<'a>,
    pub length: Expr<'a>,
}

/// An entry of `PHDRS`.
#[derive(Clone, Debug)]
pub struct Segment<'a> {
    pub name: Word<'a>,
    pub kind: Expr<'a>,
    pub file_header: bool,
    pub program_headers: bool,
    pub load_address: Option<Expr<'a>>,
    pub flags: Option<Expr<'a>>,
}

#[derive(Clone, Debug, Default)]
pub struct OutputSection<'a> {
    pub name: Name<'a>,
    pub span: Span,
    pub address: Option<Expr<'a>>,
    pub kind: SectionKind,
    pub read_only: bool,
    /// `TYPE = …`.
    pub elf_type: Option<Expr<'a>>,
    pub load_address: Option<Expr<'a>>,
    pub align: Option<Expr<'a>>,
    pub align_with_input: bool,
    pub subalign: Option<Expr<'a>>,
    pub constraint: Option<Constraint>,
    pub items: Vec<Item<'a>>,
    pub trailer: Trailer<'a>,
}

/// What follows the closing brace of an output section or overlay.
#[derive(Clone, Debug, Default)]
pub struct Trailer<'a> {
    pub region: Option<Word<'a>>,
    pub load_region: Option<Word<'a>>,
    pub segments: Vec<Word<'a>>,
    pub fill: Option<Fill<'a>>,
}

#[derive(Clone, Debug)]
pub struct Overlay<'a> {
    pub address: Option<Expr<'a>>,
    pub no_cross_refs: bool,
    pub load_address: Option<Expr<'a>>,
    pub subalign: Option<Expr<'a>>,
    pub sections: Vec<OutputSection<'a>>,
    pub trailer: Trailer<'a>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SectionKind {
    #[default]
    Normal,
    NoLoad,
    /// `COPY`, `INFO`, `DSECT` and `OVERLAY`.
    NotAllocated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    OnlyIfReadOnly,
    OnlyIfWritable,
    /// Never joined with another output section of the same name.
    Special,
}

/// A statement inside an output section.
#[derive(Clone, Debug)]
pub enum Item<'a> {
    Assign(Assignment<'a>),
    Assert(Assertion<'a>),
    Rule(InputRule<'a>),
    /// `BYTE` to `QUAD`.
    Data {
        width: u8,
        value: Expr<'a>,
    },
    /// `ASCIZ`, with its escapes resolved and its closing zero.
    Text(Vec<u8>),
    Fill(Fill<'a>),
}

#[derive(Clone, Debug)]
pub enum Fill<'a> {
    /// A bare hex number is a pattern of any length.
    Pattern(Vec<u8>),
    /// Any other expression gives four big-endian bytes.
    Word(Expr<'a>),
}

/// An input section description, such as `KEEP(*crt0.o(.init .init.*))`.
#[derive(Clone, Debug, Default)]
pub struct InputRule<'a> {
    pub file: Name<'a>,
    pub file_order: Order,
    pub excluded_files: Vec<Name<'a>>,
    pub required_flags: u64,
    pub forbidden_flags: u64,
    pub patterns: Vec<SectionPattern<'a>>,
    pub keep: bool,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct SectionPattern<'a> {
    pub glob: Name<'a>,
    pub excluded_files: Vec<Name<'a>>,
    pub order: Order,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Order {
    pub first: Option<SortKey>,
    pub second: Option<SortKey>,
    pub reversed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortKey {
    Name,
    Alignment,
    InitPriority,
    /// `SORT_NONE`, which `--sort-section` leaves alone.
    Never,
}

#[derive(Clone, Debug)]
pub enum Expr<'a> {
    Number(u64),
    Dot,
    Symbol(Word<'a>),
    Query(Query, Word<'a>),
    SizeOfHeaders,
    MaxPageSize,
    CommonPageSize,
    Unary(UnaryOp, Box<Expr<'a>>),
    Binary(BinaryOp, Box<[Expr<'a>; 2]>, Span),
    Conditional(Box<[Expr<'a>; 3]>),
    SegmentStart(Word<'a>, Box<Expr<'a>>),
    Assert(Box<Assertion<'a>>),
}

/// A function whose argument is a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    Defined,
    Addr,
    LoadAddr,
    SizeOf,
    AlignOf,
    Origin,
    Length,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
    Complement,
    Absolute,
    Align,
    Next,
    Log2Ceil,
    DataSegmentEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    LogicalAnd,
    LogicalOr,
    Max,
    Min,
    Align,
    DataSegmentAlign,
    DataSegmentRelroEnd,
}

impl<'a> Expr<'a> {
    pub fn binary(op: BinaryOp, left: Self, right: Self, span: Span) -> Self {
        Self::Binary(op, Box::new([left, right]), span)
    }

    /// Calls `visit` on this expression and on everything inside it.
    pub fn walk(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        match self {
            Self::Unary(_, inner) | Self::SegmentStart(_, inner) => inner.walk(visit),
            Self::Binary(_, operands, _) => operands.iter().for_each(|operand| operand.walk(visit)),
            Self::Conditional(parts) => parts.iter().for_each(|part| part.walk(visit)),
            Self::Assert(assertion) => assertion.condition.walk(visit),
            _ => {}
        }
    }
}
