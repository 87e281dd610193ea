# Sends a rewritten Ruby file's paths into the sandbox, and records what they were.
# legate names the variable after the sandbox, and ends this file with a call of configure.
# It defines no constant and loads no library: the subject must find both as it left them.

$legate = Class.new do
  # Each target is [destination, spellings of the live path...].
  def configure(sandbox, mirror, evidence, exit_lost, targets)
    @sandbox = sandbox.b
    @mirror = mirror.b
    @evidence = evidence
    @exit_lost = exit_lost
    @targets = targets.map { |paths| paths.map(&:b) }
    @recorded = {}
    @replaced = {}
  end

  # The rewritten code calls one and nth with a site, such as "b0": its kind and its target's index.
  def one(site, value)
    return empty(site, value) unless value

    type = Kernel.instance_method(:class).bind(value).call
    family = type.ancestors.map(&:name)
    new = if type <= String then rebuilt(site, value, value) { |path| value.dup.replace(path) }
          elsif family.include?("Pathname") then rebuilt(site, value, value.to_s) { |path| type.new(path) }
          elsif family.include?("URI::File") then url(site, value)
          else
            record("x#{site[1..-1]}", "", type.to_s)
            return value
          end
    value.frozen? ? new.freeze : new
  end

  # Redirects what a multiple assignment would take from the given position.
  def nth(site, position, value)
    values = Array.try_convert(value)
    return position.zero? ? one(site, value) : value unless values

    values.each_with_index.map { |element, i| i == position ? one(site, element) : element }
  end

  private

  def empty(site, value)
    @replaced.delete(site[1..-1].to_i)
    record(site, "", "")
    value
  end

  # Yields the path that text moves to, or returns value if it stays.
  def rebuilt(site, value, text)
    path = text.b.delete_suffix("\n")
    return empty(site, value) if path.empty?

    record(site, base(path), path)
    moved = destination(site[0], site[1..-1].to_i, path)
    return value unless moved

    moved += text.b[%r{/?\n?\z}]
    yield moved.force_encoding(text.encoding == Encoding::US_ASCII && !moved.ascii_only? ? Encoding::UTF_8 : text.encoding)
  end

  def url(site, value)
    text = value.path.b.gsub(/%(\h\h)/) { [Regexp.last_match(1)].pack("H*") }
    rebuilt(site, value, text) do |path|
      value.dup.tap { |new| new.path = path.gsub(%r{[^\w/.~-]}) { |byte| format("%%%02X", byte.ord) } }
    end
  end

  # Returns where a path moves to, or nil if it stays.
  def destination(kind, target, path)
    dest, *lives = @targets[target]
    # A path that is built in steps goes on from the value that was last replaced.
    earlier = @replaced.delete(target) unless kind == "l"
    resumed = kind == "r" && earlier && path.include?(dest)
    path = path.sub(dest) { earlier } if resumed
    clean = absolute(path)

    mirrored = under(clean, @mirror) || clean
    suffix = lives.map { |live| under(mirrored, live) }.compact.first
    return dest + suffix if suffix && !under(clean, dest)
    return (clean if resumed) if under(clean, dest) || under(clean, @sandbox)

    @replaced[target] = path unless kind == "l"
    dest
  end

  def under(path, dir)
    path.delete_prefix(dir) if "#{path}/".start_with?("#{dir}/")
  end

  def at_home?(path)
    under(path, "~") && !ENV.fetch("HOME", "").empty?
  end

  # Returns the folder that a path starts from: none, the home folder or the working directory.
  def base(path)
    return "" if path.start_with?("/")

    at_home?(path) ? ENV["HOME"].b : working_directory
  end

  def absolute(path)
    path = "#{base(path)}/#{at_home?(path) ? path[1..-1] : path}"
    parts = (path.split("/") - ["", "."]).each_with_object([]) { |part, kept| part == ".." ? kept.pop : kept << part }
    "/#{parts.join("/")}".b
  end

  def working_directory
    Dir.pwd.b
  rescue SystemCallError => e
    lose("cannot find the working directory: #{e.message}")
  end

  def record(*fields)
    line = fields.map { |field| "#{field.b.gsub("\0") { "\\0" }}\0".b }.join("")
    return if @recorded[line]

    File.open(@evidence, "ab") { |file| raise IOError, "short write" unless file.syswrite(line) == line.bytesize }
    @recorded[line] = true
  rescue StandardError => e
    lose("cannot record a path: #{e.message}")
  end

  # Ends the process past every rescue, ensure and at_exit.
  def lose(message)
    STDERR.syswrite("legate: #{message}\n")
  ensure
    Process.exit!(@exit_lost)
  end
end.new
