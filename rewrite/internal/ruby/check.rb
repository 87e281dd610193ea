# Proves that a set of sites changes nothing but the values that pass through the shim.

# A site is text around the bytes from start up to finish. The text before replaces the first `drop` of them.
Site = Struct.new(:target, :line, :kind, :start, :finish, :before, :after, :drop)

class Check
  def initialize(source, shim, header)
    @source = source
    @shim = shim.to_sym
    @header = header
  end

  # Returns [start, finish, text] for each edit, in order. A site must come before those inside it.
  def edits(sites)
    halves = sites.each_with_index.flat_map do |site, i|
      [[site.start, i + 1, site.start + site.drop, site.before], [site.finish, -i - 1, site.finish, site.after]]
    end
    halves.sort.map { |start, _, finish, text| [start, finish, text] }
  end

  # Returns a site that is to blame if the edited file is not the same program, or nil.
  def unsound(sites)
    return if sound?(sites)

    sites[((1...sites.size).bsearch { |n| sound?(sites.drop(n)) } || sites.size) - 1]
  end

  private

  def sound?(sites)
    edits = edits(sites)
    first = @source.first_token
    return false unless parse([[first, first, @header], *edits])

    tree = parse(edits)
    tree && same?(@source.tree, tree)
  end

  def parse(edits)
    done = 0
    parts = edits.flat_map do |start, finish, text|
      return nil if start < done

      kept = @source.bytes[done...start]
      done = finish
      [kept, text.b]
    end
    Source.parse(parts.join + @source.bytes[done..-1])
  end

  def same?(original, edited)
    pairs = [[original, edited]]
    until pairs.empty?
      old, new = pairs.pop.map { |node| core(node) }
      if old.is_a?(Node) && new.is_a?(Node)
        olds, news = [old, new].map { |node| parts(node) }
        return false unless olds.size == news.size

        pairs.concat(olds.zip(news))
      elsif old != new
        return false
      end
    end
    true
  end

  # Spellings of one meaning compare equal: x += y and x = x + y; "a#{"b"}" and the string that it is folded into.
  def parts(node)
    return [:STRING] if type?(node, :STR, :DSTR)

    [node.type == :OPCALL ? :CALL : node.type, *node.children]
  end

  # Looks through parentheses and calls of the shim.
  def core(node)
    while node.is_a?(Node)
      receiver, _, arguments = call_of(node)
      if type?(receiver, :GVAR) && receiver.children[0] == @shim
        return :broken unless arguments.size == (node.children[1] == :nth ? 3 : 2)

        node = arguments.last
      elsif type?(node, :BEGIN, :BLOCK) && node.children.size == 1
        node = node.children[0]
      else
        break
      end
    end
    node
  end
end
