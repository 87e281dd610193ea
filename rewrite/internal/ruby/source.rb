# What the parser's programs share: the records on standard input and output, and a file with its syntax tree.
# They load no library, and run none of the code that they read.

Node = RubyVM::AbstractSyntaxTree::Node
VARIABLES = %i[LASGN DASGN DASGN_CURR IASGN GASGN CVASGN].freeze

def say(*fields)
  $stdout.write(fields.map { |field| field.to_s.unpack1("H*") }.join(","), "\n")
end

# Yields each file that follows the program, and the records that came before the first.
def each_source
  settings = []
  DATA.binmode.each_line do |line|
    record = line.chomp.split(",", -1)[0...-1].map { |field| [field].pack("H*") }
    next settings << record unless record[0] == "file"

    source = Source.new(record[1], record[2])
    source.tree ? yield(source, settings) : say("problem", "syntax_error", *source.fault)
    say "done"
  end
end

def nodes(node)
  node.children.grep(Node)
end

def type?(node, *types)
  node.is_a?(Node) && types.include?(node.type)
end

# Returns the elements of a list or of a call's arguments.
def elements(node)
  node = node.children[0] if type?(node, :BLOCK_PASS)
  type?(node, :LIST) ? nodes(node) : []
end

# Returns the receiver, name and arguments of a call, or nil.
def call_of(node)
  return [nil, node.children[0], elements(node.children[1])] if type?(node, :FCALL, :VCALL)

  [*node.children[0, 2], elements(node.children[2])] if type?(node, :CALL, :QCALL, :OPCALL)
end

# Returns the last part of a constant's name, or nil.
def constant_of(node)
  node.children.last if type?(node, :CONST, :COLON2, :COLON3)
end

# Returns the text of a plain string or symbol, or nil.
def text_of(node)
  return unless type?(node, :STR, :SYM, :LIT) || type?(node, :DSTR) && nodes(node).empty?

  value = node.children[0]
  value.to_s.b if value.is_a?(String) || value.is_a?(Symbol)
end

def bare(name)
  name.to_s.b.sub(/\A[@$]+/, "").chomp("=")
end

# Returns the bare name that a node assigns, or nil.
def assigned_name(node)
  first, second = node.children
  case node.type
  when *VARIABLES then bare(first) if first
  when :CDECL, :OP_CDECL then bare(constant_of(first) || first)
  when :ATTRASGN then bare(second) unless second == :[]=
  when :OP_ASGN2 then bare(node.children[2])
  end
end

# One file. Offsets count its bytes.
class Source
  BOM = "\xEF\xBB\xBF".b

  attr_reader :path, :bytes, :tree

  def self.parse(bytes)
    RubyVM::AbstractSyntaxTree.parse(bytes.dup.force_encoding("UTF-8"))
  rescue SyntaxError, ArgumentError, EncodingError
    nil
  end

  def initialize(path, bytes)
    @path = path
    @bytes = bytes
    @tree = Source.parse(bytes)
    @lines = [0]
    bytes.each_line { |line| @lines << @lines.last + line.bytesize }
    @lines[0] = BOM.bytesize if bytes.start_with?(BOM)
  end

  # Returns the line, constant and message of a file that does not parse. Only the compiler tells the line.
  def fault
    RubyVM::InstructionSequence.compile(bytes.dup.force_encoding("UTF-8"), "-")
    [0, "", "RubyVM::AbstractSyntaxTree cannot parse the file; simplify its newest syntax"]
  rescue SyntaxError, ArgumentError, EncodingError => e
    message = e.message.b
    what = message[/^ +\| +\^~* (.+)/, 1] || message[/.*/].sub(/\A-:\d+: /, "")
    [message[/\A-:(\d+)/, 1].to_i, "", "#{what.force_encoding("UTF-8").scrub}; correct the file"]
  end

  def start(node)
    @lines[node.first_lineno - 1] + node.first_column
  end

  def finish(node)
    @lines[node.last_lineno - 1] + node.last_column
  end

  def text(node)
    bytes[start(node)...finish(node)].to_s
  end

  # Returns the offset of the first token.
  def first_token
    bytes.match(/\G(?:\s|#.*|(?:^|\G)=begin\b(?m:.*?)^=end\b.*)*+/, @lines[0]).end(0)
  end
end
