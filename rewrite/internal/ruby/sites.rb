# Finds where a file binds a target or spells a live path.

class Finder
  SETTERS = %i[const_set instance_variable_set class_variable_set].freeze
  # Calls whose strings name code, keys or patterns.
  KEEPERS = %i[require require_relative autoload key? has_key? dig =~ !~ match match?].freeze
  ADJACENT = /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'/.freeze
  GAP = /(?:[ \t]|\\\r?\n)*/.freeze

  attr_reader :sites

  # Each target is [name, spellings of the live path...].
  def initialize(source, shim, targets)
    @source = source
    @shim = shim
    @targets = targets
    @sites = []
    @stack = [[:visit, source.tree]]
    send(*@stack.pop) until @stack.empty? # a long chain of calls is too deep for recursion
  end

  private

  def later(step, children, *more)
    children.grep(Node).reverse_each { |child| @stack << [step, child, *more] }
  end

  # Visits a node that is a value. `own` is the target whose binding has it as the whole right side.
  def visit(node, own = nil)
    children = node.children
    case node.type
    when :STR, :DSTR then string(node, own)
    when :DXSTR, :DREGX, :DSYM then later(:interpolations, children)
    when :LIST then @source.text(node).start_with?("%w", "%W") && !bare_list?(node) ? words(node) : later(:visit, children)
    when :HASH then elements(children[0]).empty? ? later(:visit, children) : pairs(children[0].children)
    when :MASGN then multiple(node)
    when :ARGS then later(:visit, children.select { |child| type?(child, :OPT_ARG, :KW_ARG) }) # a parameter is no binding
    when :OPT_ARG, :KW_ARG then later(:visit, [children[0].children[1], children[1]])
    when :FOR then for_loop(node)
    when :IN then later(:visit, children.drop(1)) && later(:capture, children.first(1), "a pattern")
    when :MATCH2 then later(:visit, children.first(2)) && later(:capture, children.drop(2), "a named group")
    when :DEFINED then nil
    else assigned_name(node) ? assignment(node) : call(node)
    end
  end

  def pairs(children)
    children.each_slice(2).reverse_each do |key, value|
      later(:visit, [value])
      later(type?(key, :STR, :DSTR) ? :interpolations : :visit, [key])
    end
  end

  def call(node)
    receiver, name, arguments = call_of(node)
    if SETTERS.include?(name) && arguments.size == 2 && text_of(arguments[0])
      target = bind(bare(text_of(arguments[0])))
      value = arguments[1]
      wrap(target, node, kind(target, value), extent(value), "one", "(", ")") if target
      later(:visit, [value], target) && later(:visit, [receiver])
    elsif type?(node, :ATTRASGN) && elements(node.children[2]).size > 1 || keeps_strings?(receiver, name, node)
      key, *rest = elements(node.children.last)
      later(:visit, rest) && later(type?(key, :STR, :DSTR) ? :interpolations : :visit, [key]) && later(:visit, node.children.first(1))
    else
      later(:visit, node.children)
    end
  end

  def keeps_strings?(receiver, name, node)
    return false unless type?(node.children.last, :LIST)

    KEEPERS.include?(name) || %i[[] fetch].include?(name) && receiver && !%i[Dir Set Array Pathname].include?(constant_of(receiver))
  end

  # Notes that the file binds a name, and returns the target of that name, if any.
  def bind(name)
    say "name", name
    @targets.index { |target| target[0] == name }
  end

  def kind(target, value)
    @source.text(value).match?(/(?<!\w)#{Regexp.escape(@targets[target][0])}(?!\w)/n) ? "r" : "b"
  end

  def wrap(target, node, kind, (start, finish), function, open, close, drop = 0)
    before = "#{@shim}.#{function}(\"#{kind}#{target}\", ".b + open
    before = " #{before}" if start.positive? && @source.bytes[start - 1].match?(/[\w?]/)
    @sites << Site.new(target, node.first_lineno, kind, start, finish, before, "#{close})", drop)
    @sites.last
  end

  def refuse(target, node, message)
    say "problem", "unrewritable", node.first_lineno, @targets[target][0], message
  end

  # Returns where the operator of an assignment starts and ends, looking from an offset in its left side.
  def operator(offset)
    match = @source.bytes.match(%r{\G(?:#.*|[^=#])*?([-+*/%|&^<>]*=)[ \t]*}, offset)
    [match.begin(1), match[1].chop, match.end(0)]
  end

  def assignment(node)
    scope = node.children[0] unless VARIABLES.include?(node.type)
    value = type?(node, :ATTRASGN) ? elements(node.children[2])[0] : node.children.last
    target = bind(assigned_name(node)) unless type?(value, :ERRINFO)
    later(:visit, [value], target) && later(:visit, [scope])
    return unless target

    at, op, start = operator(scope.is_a?(Node) ? @source.finish(scope) : @source.start(node))
    if ["", "||", "&&"].include?(op)
      wrap(target, node, kind(target, value), [start, @source.finish(node)], "one", *brackets(value))
    elsif scope.is_a?(Node)
      refuse(target, node, "#{op}= cannot be redirected without evaluating its left side twice; write it out with =")
    else
      site = wrap(target, node, "r", [at, @source.finish(node)], "one", "#{node.children[0]} #{op} (".b, ")", start - at)
      site.before = "= #{site.before.lstrip}"
    end
  end

  # Returns what must enclose a right side for it to be one argument.
  def brackets(value)
    bare_list?(value) ? %w[[ ]] : %w[( )]
  end

  def bare_list?(node)
    return false unless type?(node, :LIST, :SPLAT, :ARGSCAT, :ARGSPUSH)

    first = node
    first = first.children[0] while type?(first, :ARGSCAT, :ARGSPUSH)
    !@source.text(node).start_with?("[", "%") || type?(first, :LIST) && @source.start(first.children[0]) == @source.start(node)
  end

  def multiple(node)
    value, leading, rest = node.children
    later(:visit, [value]) && later(:capture, [rest], "a splat, or comes after one,")
    lefts = elements(leading)
    lefts.each { |left| type?(left, :MASGN) ? later(:capture, [left], "a nested list") : later(:visit, left.children) }
    targets = lefts.map { |left| assigned_name(left) && bind(assigned_name(left)) }
    lefts.zip(targets).each_with_index do |(left, target), position|
      next unless target

      *, start = operator([lefts.last, rest].grep(Node).map { |part| @source.finish(part) }.max)
      open, close = position == targets.rindex(&:itself) ? brackets(value) : ["", ""] # the last call is the innermost
      wrap(target, left, kind(target, value), [start, @source.finish(node)], "nth", "#{position}, #{open}", close)
    end
  end

  def for_loop(node)
    values, scope = node.children
    later(:visit, [values, scope.children[2]]) && later(:capture, [scope.children[1]], "a for loop")
  end

  # Visits a node in which names are bound with no value to wrap.
  def capture(node, what)
    name = assigned_name(node)
    target = name && @targets.index { |candidate| candidate[0] == name }
    refuse(target, node, "#{name} is bound by #{what} and has no value of its own to redirect; bind another name, and assign it with =") if target
    later(:capture, node.children, what)
  end

  def interpolations(node)
    later(type?(node, :EVSTR) ? :visit : :interpolations, node.children)
  end

  def string(node, own)
    interpolations(node)
    return unless @source.text(node).match?(/\A["'%]/)

    target = match(fixed_part(node))
    wrap(target, node, "l", extent(node), "one", "", "") if target && target != own
  end

  # Returns a string's value, or the folder that its interpolations lie in. A message has none.
  def fixed_part(node)
    return text_of(node) if text_of(node)
    return unless type?(node, :DSTR) && !@source.text(node).match?(/\\n|\n/)

    node.children[0].to_s.b[%r{\A.*/}]
  end

  # Returns the offsets around a value. Ruby joins adjacent strings but places the result at only one of them.
  def extent(node)
    start = @source.start(node)
    finish = @source.finish(node)
    return [start, finish] unless type?(node, :STR, :DSTR)

    finish = @source.bytes.match(/\G(?:#{GAP}(?:#{ADJACENT}))*/o, finish).end(0)
    earlier = @source.bytes[[start - 500, 0].max...start][/(?:(?:#{ADJACENT})#{GAP})+\z/o] if type?(node, :DSTR)
    [start - earlier.to_s.size, finish]
  end

  def words(node)
    nodes(node).each_with_index do |word, position|
      target = match(fixed_part(word))
      wrap(target, word, "l", extent(node), "nth", "#{position}, ", "") if target
    end
    later(:interpolations, node.children)
  end

  # Returns the target whose live path a string is, or most closely lies under.
  def match(path)
    return unless path&.match?(%r{\A/[^\0\n]*\z})

    path = "#{File.absolute_path(path.squeeze("/")).b}/"
    lives = @targets.each_with_index.flat_map { |(_, *spellings), i| spellings.map { |live| [live, i] } }
    lives.select { |live, _| path.start_with?("#{live}/") }.max_by { |live, _| live.size }&.last
  end
end

each_source do |source, settings|
  (_, shim, header), *targets = settings
  targets = targets.map { |target| target.drop(1) }
  sites = Finder.new(source, shim, targets).sites
  next if sites.empty?

  check = Check.new(source, shim, header)
  if (site = check.unsound(sites))
    say "problem", "unrewritable", site.line, targets[site.target][0],
        "redirecting this value would change how Ruby reads the code; assign the path in a plain statement of its own"
  end
  say "header", source.first_token
  sites.sort_by.with_index { |site, i| [site.line, i] }.each { |site| say "site", site.target, site.line, site.kind.ord }
  check.edits(sites).each { |edit| say "edit", *edit }
end
