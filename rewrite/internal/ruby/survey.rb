# Tells what it can of a script's paths, environment, helpers and options.

class Surveyor
  WRITERS = %i[write binwrite delete unlink rename truncate mkdir mkdir_p mkpath makedirs rmdir rmtree
               touch mv move rm rm_f rm_r rm_rf remove].freeze
  COPIERS = %i[cp cp_r copy install ln_s ln_sf symlink].freeze
  READS = %i[LVAR DVAR IVAR GVAR CVAR].freeze

  def initialize(source)
    @source = source
    @values = { "0" => plain(source.path), "PROGRAM_NAME" => plain(source.path) }
    @candidates = []
    @written = []
    stack = [source.tree]
    until stack.empty?
      node = stack.pop
      visit(node)
      stack.concat(nodes(node).reverse)
    end
    @candidates.each { |candidate| say "constant", *candidate, @written.include?(candidate[0]) }
  end

  private

  def visit(node)
    assignment(node) if VARIABLES.include?(node.type) || type?(node, :CDECL, :OP_CDECL)
    text_of(node).to_s[/\A-.*/].to_s.scan(/(?<!\S)(--?)(\[no-\])?([A-Za-z][\w-]*)/) do |dashes, negation, name|
      say "option", dashes + name
      say "option", "--no-#{name}" if negation
    end
    call(*call_of(node)) if call_of(node)
  end

  def assignment(node)
    name = assigned_name(node)
    right = node.children.last
    return unless name && right.is_a?(Node)

    value = evaluate(right)
    origin = origin(right)
    origin = nil unless origin != name && path?(@values[origin])
    @values[name] ||= value
    named = name.match?(/(path|file|dir|folder|directory|db|log|cache|state)\z/i)
    wanted = value ? path?(value) || named && value.match?(%r{[./$]}) : type?(node, :CDECL, :GASGN) && (named || origin)
    @candidates << [name, node.first_lineno, value, origin] if wanted
  end

  def call(receiver, name, arguments)
    first, second = arguments
    say "env", text_of(first) if constant_of(receiver) == :ENV && text_of(first)
    helper(name, evaluate(first)) if !receiver && %i[require require_relative load].include?(name)
    mode = text_of(second || first).to_s
    if WRITERS.include?(name) || %i[open new].include?(name) && mode.match?(/\A(?:[wa]|rb?\+)[bt+x]*(?::|\z)/)
      paths = %i[write binwrite open new].include?(name) ? [first] : arguments
      @written.concat((path?(@values[name_of(receiver)]) ? [receiver] : paths).map { |path| name_of(path) })
    elsif COPIERS.include?(name) || name == :new && %i[PStore Store Logger Database].include?(constant_of(receiver))
      @written << name_of(name == :new ? first : second)
    end
  end

  def helper(how, file)
    return if !file || file.gsub("$$", "").include?("$")

    file = file.gsub("$$", "$")
    file += ".rb" unless how == :load || file.end_with?(".rb")
    say "helper", file
    say "helper", "lib/#{file}" if how == :require && !file.start_with?("/")
  end

  def name_of(node)
    name = type?(node, *READS) ? node.children[0] : constant_of(node)
    bare(name) if name
  end

  # Returns the first name with a known value that an expression reads.
  def origin(node)
    return name_of(node) if @values[name_of(node)]

    nodes(node).lazy.map { |child| origin(child) }.find(&:itself)
  end

  def path?(value)
    value&.match?(%r{\A[/~.$][^\n]*\z}) && value.size > 1 && value.include?("/") && !value.include?("://")
  end

  def plain(text)
    text.b.gsub("$", "$$")
  end

  # Returns an expression's value as a manifest would spell it, or nil.
  def evaluate(node)
    return unless node.is_a?(Node)
    return plain(@source.path) if type?(node, :STR, :FILE) && @source.text(node) == "__FILE__"
    return @values[name_of(node)] if name_of(node)

    case node.type
    when :STR then plain(node.children[0])
    when :DSTR then join([plain(node.children[0].to_s), *nodes(node).map { |part| evaluate(part) }], "")
    when :LIST then join(nodes(node).map { |part| evaluate(part) }, "") if nodes(node).all? { |part| type?(part, :STR, :EVSTR, :DSTR) } && !@source.text(node).start_with?("[", "%")
    when :EVSTR, :BEGIN, :BLOCK then evaluate(node.children.last)
    when :OR then nodes(node).map { |part| evaluate(part) }.reverse.reduce { |default, value| either(value, default) }
    when :ITER then either(evaluate(node.children[0]), evaluate(node.children[1].children[2])) if call_of(node.children[0])&.at(1) == :fetch
    else evaluate_call(*call_of(node)) if call_of(node)
    end
  end

  def evaluate_call(receiver, name, arguments)
    owner = constant_of(receiver)
    values = arguments.map { |argument| evaluate(argument) }
    return text_of(arguments[0]) && either("${#{text_of(arguments[0])}}", values[1]) if owner == :ENV && %i[[] fetch].include?(name)
    return "~" if owner == :Dir && name == :home && values.empty?
    return plain(File.dirname(@source.path)) if name == :__dir__

    values.unshift(evaluate(receiver)) if receiver && !%i[File Pathname].include?(owner)
    case name
    when :freeze, :dup, :to_s, :to_path, :cleanpath, :realpath, :-@, :+@, :Pathname then values[0]
    when :new then values[0] if owner == :Pathname
    when :join, :/ then join(values, "/") unless type?(receiver, :LIST)
    when :+ then join(values, values[1]&.match?(/\A\w/) && !values[0]&.end_with?("/") && pathname?(receiver) ? "/" : "")
    when :dirname, :parent then File.dirname(values[0]) if path?(values[0]) && !values[0].end_with?("}")
    when :expand_path, :absolute_path then expand(*values.first(2))
    end
  end

  # Pathname's + adds a slash. Without types, a file that uses Pathname is taken to use it for what is not a literal.
  def pathname?(node)
    !type?(node, :STR, :DSTR) && @source.bytes.include?("Pathname")
  end

  def expand(path = nil, base = "")
    return path if !path || base == "" || path.start_with?("/", "~", "${")
    return unless base

    base.start_with?("/") ? File.absolute_path(path, base).b : "#{base}/#{path}"
  end

  def either(value, default)
    return default unless value

    default && value.match?(/\A\$\{\w+\}\z/) ? "#{value.chop}:-#{default}}" : value
  end

  def join(values, separator)
    values.join(separator) if values.all? && !values.empty?
  end
end

each_source { |source| Surveyor.new(source) }
